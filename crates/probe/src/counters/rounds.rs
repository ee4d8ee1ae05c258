//! Which executions of a variant get counters.
//!
//! Its executions are cut into stretches that grow by a quarter each, and a round takes one from
//! each. Their number so grows only as the logarithm, yet a change at any time is seen. The place in
//! a stretch is irregular, as programs are periodic, but is the same for all variants, so that
//! they share submissions and the others can be timed.

use xxhash_rust::xxh3::xxh3_64;

/// These are further apart, so that a short program's repeats are timed too.
const FIRST_STARTS: [u64; 4] = [0, 2, 7, 16];
const GROWTH: f64 = 1.25;

fn start(round: usize) -> u64 {
    let last = FIRST_STARTS.len() - 1;
    let grown = || (FIRST_STARTS[last] as f64 * GROWTH.powi((round - last) as i32)) as u64;
    FIRST_STARTS.get(round).copied().unwrap_or_else(grown)
}

/// The executions that the round stands for.
pub fn stretch(round: usize) -> u64 {
    (start(round + 1) - start(round)).max(1)
}

/// The number of the round's execution, from 0.
pub fn execution(round: usize) -> u64 {
    let is_early = round < FIRST_STARTS.len() - 1;
    start(round) + if is_early { 0 } else { xxh3_64(&round.to_le_bytes()) % stretch(round) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn within(executions: u64) -> impl Iterator<Item = u64> {
        (0..).map(execution).take_while(move |&number| number < executions)
    }

    #[test]
    fn no_short_period_hides_from_the_rounds() {
        for (executions, periods) in [(8, 2..=2), (200, 2..=4), (2000, 2..=6), (100_000, 2..=8)] {
            for period in periods {
                let is_met = |phase| within(executions).any(|number| number % period == phase);
                assert!((0..period).all(is_met), "{period} in {executions}");
            }
        }
    }

    #[test]
    fn rounds_are_few_and_reach_the_last_part_of_any_run() {
        for executions in [100, 5000, 1 << 30] {
            assert!(within(executions).last() > Some(executions * 6 / 10));
        }
        assert!(within(1_000_000).count() < 60);
    }
}
