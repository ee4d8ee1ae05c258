#[path = "../../xtask/link_arg.rs"]
mod link_arg;

fn main() {
    link_arg::apply();
}
