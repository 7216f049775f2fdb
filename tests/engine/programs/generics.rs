// Two instances each of a generic method and of a generic function, which all call `leaf`.
fn leaf() {}

struct Holder<T>(T);

impl<T> Holder<T> {
    fn method(&self) {
        leaf()
    }
}

fn free<T>(_: T) {
    leaf()
}

fn main() {
    leaf();
    Holder(1).method();
    Holder("text").method();
    free(1);
    free("text");
}
