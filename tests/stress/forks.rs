use super::{Load, size};
use crate::script::{Api, on_apis};

on_apis!(all: forks_under_load_neither_hang_nor_repeat_anything);

fn forks_under_load_neither_hang_nor_repeat_anything(api: Api) {
    let options = format!("--threads 2 --label-every 10 --forks {}", size(20, 1000));
    let Some(load) = Load::start(api, &options, |program| program) else { return };
    let (rounds, trace) = load.finish();
    trace.expect_all_of(&rounds);
}
