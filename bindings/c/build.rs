#[path = "../../xtask/link_arg.rs"]
mod link_arg;

fn main() {
    link_arg::apply();
    // Its threads and its exit handler outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete,-soname,libgputime.so.0");
}
