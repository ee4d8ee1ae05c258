fn main() {
    // The loader closes a layer with its last instance, while our collector thread still runs.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
