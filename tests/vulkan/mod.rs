//! Scenarios of `gputime-workload`, whose true counts are known.
