//! Stragglers, in seeded jobs whose samples are noisy.

use gputime_analysis::{Dimension, Query, RankSummary, analyse};
use gputime_trace::Api;

use crate::fixture::Run;

/// Rank 1's `gemm` takes `factor` times as long.
fn job(seed: u64, ranks: u32, samples: u64, factor: f64) -> Vec<RankSummary> {
    job_of(seed, 0..ranks, samples, factor)
}

fn job_of(
    seed: u64,
    ranks: impl Iterator<Item = u32>,
    samples: u64,
    factor: f64,
) -> Vec<RankSummary> {
    let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    for (pid, rank) in (0..).zip(ranks) {
        let mut run = Run::on(Api::Cuda, pid).ranked(rank);
        let gemm_ns = 1e5 * if rank == 1 { factor } else { 1.0 };
        let wait_ns = 2e4 + 1e5 * factor - gemm_ns;
        for (name, mean_ns) in [("gemm", gemm_ns), ("norm", 3e4), ("ncclAllReduce", wait_ns)] {
            let key = run.kernel(name, 8);
            run.count(key, 10_000);
            for _ in 0..samples {
                run.time(key, (mean_ns * (0.5 + random.f64())) as u64, samples as f32 / 1e4);
            }
        }
        run.now = 10_000_000_000;
        run.end(0, 0);
        run.save(folder.path());
    }
    let query = Query { by: vec![Dimension::Rank], ..Query::default() };
    analyse(&[folder], &query).unwrap().ranks.unwrap()
}

#[test]
fn noise_makes_suspects_and_seldom_a_straggler() {
    let jobs = Vec::from_iter((0..20).map(|seed| job(seed, 16, 30, 1.0)));
    let with =
        |has: fn(&RankSummary) -> bool| jobs.iter().filter(|job| job.iter().any(has)).count();
    assert!(with(|rank| rank.suspect.is_some()) > 10, "the noise is too small to matter");
    assert!(with(|rank| rank.straggler.is_some()) <= 1);
}

#[test]
fn the_slow_rank_is_named_though_all_have_the_same_total() {
    for (seed, ranks) in [2, 3, 8, 16].into_iter().enumerate() {
        let job = job(seed as u64, ranks, 300, 1.3);
        let named = job.iter().filter_map(|rank| Some((rank.rank, rank.straggler.as_ref()?)));
        let [(1, straggler)] = Vec::from_iter(named)[..] else { panic!("{job:#?}") };
        assert_eq!((straggler.cause, &*straggler.kernels[0].name), ("gpu", "gemm"));
        assert!((straggler.excess_ns as f64 / 3e8 - 1.0).abs() < 0.25, "{straggler:#?}");
    }
}

#[test]
fn a_rank_that_was_started_twice_is_only_a_suspect() {
    let job = job_of(1, (0..4).chain([2]), 300, 1.0);
    assert!(job.iter().all(|rank| rank.straggler.is_none()), "{job:#?}");
    assert_eq!((job[2].processes, job[2].suspect.is_some()), (2, true));
}
