//! Trace to estimates and groups.
