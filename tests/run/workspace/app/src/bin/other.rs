include!("../main.rs");
