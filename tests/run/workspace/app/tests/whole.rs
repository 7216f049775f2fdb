#[test]
fn runs_in_its_package() {
    assert!(std::path::Path::new("tests/whole.rs").exists());
}
