//! Programs that others wrote run unchanged, with exact counts.

mod vkcube;
