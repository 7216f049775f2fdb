// Every target is this program, which says how it was started.
use std::env;

#[inline(never)]
fn main() {
    let last = |path: &str| path.rsplit('/').next().unwrap().to_string();
    let variable = |name| last(&env::var(name).unwrap_or_default());
    println!(
        "{} in={} args={:?} flavour={} manifest={} libraries={} extra={} optimised={}",
        env!("CARGO_CRATE_NAME"),
        last(env::current_dir().unwrap().to_str().unwrap()),
        env::args().skip(1).collect::<Vec<_>>(),
        variable("FLAVOUR"),
        variable("CARGO_MANIFEST_DIR"),
        env::var("LD_LIBRARY_PATH").unwrap_or_default().contains("/deps"),
        cfg!(feature = "extra"),
        !cfg!(debug_assertions),
    );
}
