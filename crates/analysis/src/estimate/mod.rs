//! Estimates a total time from an exact count and a random sample. It knows nothing of traces.
//!
//! ```
//! use gputime_analysis::estimate::{Draw, Observation, Stratum};
//!
//! let mut stratum = Stratum::default();
//! stratum.add_count(1000);
//! for duration_ns in [90.0, 110.0] {
//!     let sample = Observation { duration_ns, probability: 0.002, uncertainty_ns: 0.0, run: None };
//!     stratum.observe(sample, Draw::INDEPENDENT);
//! }
//! let estimate = stratum.total(None).estimate().unwrap();
//! assert_eq!(estimate.total_ns.round(), 100_000.0);
//! assert!(estimate.provisional);
//! ```

mod division;
mod pool;
mod stratum;
mod total;

pub use division::{Division, Part, Pools};
pub use pool::{Guess, Pool};
pub use stratum::{Draw, Observation, Stratum};
pub use total::{Estimate, Total, student_quantile};
