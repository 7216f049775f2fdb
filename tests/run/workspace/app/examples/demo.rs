include!("../src/main.rs");
