//! Options, baselines, kernels' names and the FIFO's requests.

use std::fs;

use gputime_analysis::{short_name, short_names};
use gputime_measure::capture::{Control, Request};

use super::spoil::{self, pick};
use super::{for_seeds, run_capped};
use crate::fixture::game;

#[test]
fn a_spoilt_option_is_taken_or_refused() {
    let intel = "draw,start=1,count=20,interval=2,header=newest,batch_size=2048,buffer_size=9,nogl";
    let options = [
        ("export . --format intel-measure", "--options", intel),
        ("report .", "--by", "label,name"),
        ("report .", "--filter", "sha*w"),
        ("report .", "--frames", "1..20"),
        ("report .", "--from", "0.1s"),
        ("report .", "--to", "2"),
        ("env -o new --force", "--budget", "0.5%"),
        ("env -o new --force", "--api", "vulkan,cuda"),
        ("env -o new --force", "--start", "3"),
        ("env -o new --force", "--count", "3"),
        ("env -o new --force", "--delay", "1.5s"),
        ("env -o new --force", "--duration", "200ms"),
        ("env -o new --force", "--keep-last", "5m"),
        ("env -o new --force", "--slower-than", "50ms"),
        ("env -o new --force", "--counters", "overview,occupancy"),
    ];
    let [traced, empty] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    game().save(traced.path());
    for_seeds(60, 3000, |random| {
        let (command, option, sound) = *pick(random, &options);
        let option = format!("{option}={}", spoil::text(random, sound));
        let dir = if command.starts_with("env") { &empty } else { &traced };
        run_capped(dir.path(), command.split(' ').chain([&*option]));
    });
}

#[test]
fn a_spoilt_baseline_is_compared_or_refused() {
    let sound = include_str!("../../../../analysis/tests/fixtures/baseline-version-1.json");
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("sound.json"), sound.replace("_us\":1", "_us\":2")).unwrap();
    for_seeds(60, 3000, |random| {
        let mut value = serde_json::from_str(sound).unwrap();
        (0..random.u8(1..4)).for_each(|_| spoil::value(random, &mut value));
        let text = if random.u8(..5) == 0 { spoil::text(random, sound) } else { value.to_string() };
        fs::write(dir.path().join("spoilt.json"), text).unwrap();
        let [base, new] = *pick(random, &[["sound", "spoilt"], ["spoilt", "sound"]]);
        let format = pick(random, &["table", "json", "markdown", "html"]);
        run_capped(dir.path(), format!("diff {base}.json {new}.json --format {format}").split(' '));
    });
}

#[test]
fn spoilt_names_are_shortened_and_those_that_differ_keep_a_name() {
    let sound = [
        "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl<at::native::\
         CUDAFunctor_add<float> >(at::TensorIteratorBase&)::{lambda(int)#1}>(int, float*)",
        "void (anonymous namespace)::softmax<c10::Half, (bool)1>(float const*) [clone .kd]",
        "cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_64x64>::operator<<(int (&)[3])",
    ];
    for_seeds(1000, 100_000, |random| {
        let name = *pick(random, &sound);
        let names = [spoil::text(random, name), spoil::text(random, name)];
        assert!(short_name(&names[0]).len() <= names[0].len() + 2);
        let short = short_names(&[name, &names[0], &names[1]]);
        assert!(short.len() == 3 && !short[0].is_empty());
    });
}

#[test]
fn whatever_was_written_to_the_fifo_the_next_request_is_heard() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("fifo");
    for_seeds(1000, 100_000, |random| {
        let mut control = Control::open(&path).unwrap();
        let mut junk = spoil::text(random, "12\n-1\n").into_bytes();
        spoil::bytes(random, &mut junk);
        junk.truncate(4000);
        fs::write(&path, &junk).unwrap();
        control.poll();
        fs::write(&path, [&junk[..], b"\n7\n"].concat()).unwrap();
        assert_eq!((control.poll(), control.poll()), (Some(Request::Frames(7)), None));
    });
}
