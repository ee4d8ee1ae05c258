//! Asks pressure-vessel, the container of Steam's games, to let in what the probe needs.
//!
//! It shares the home folder and keeps `XDG_DATA_DIRS`, but a trace may be anywhere, and a game may
//! be given a home of its own.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Variables;

pub fn share<'a>(probe: &Path, written: impl Iterator<Item = &'a Path>, variables: &mut Variables) {
    variables.put_first("PRESSURE_VESSEL_FILESYSTEMS_RO", probe.as_os_str());
    // A colon would split one path into two others, which would then be shared in its place.
    for path in written.filter(|path| !path.as_os_str().as_bytes().contains(&b':')) {
        variables.put_first("PRESSURE_VESSEL_FILESYSTEMS_RW", path.as_os_str());
    }
}
