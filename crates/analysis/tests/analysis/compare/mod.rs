//! Comparisons of runs whose true figures are known.

mod baselines;
mod findings;
mod simulation;
mod world;
