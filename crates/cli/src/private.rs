//! Folders in which no other user can plant or swap files.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Result, anyhow, ensure};
use tempfile::TempDir;

const GROUP_WRITES: u32 = 0o020;
const ALL_WRITE: u32 = 0o002;
const STICKY: u32 = 0o1000;

fn user() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

/// The primary one comes first.
fn groups() -> Vec<u32> {
    // SAFETY: the first call only counts, and the second has room for that many.
    unsafe {
        let mut groups = vec![libc::getegid(); libc::getgroups(0, [].as_mut_ptr()) as usize + 1];
        libc::getgroups(groups.len() as i32 - 1, groups[1..].as_mut_ptr());
        groups
    }
}

/// Root can do anything anyway. In a user namespace it has another id, but still owns `/`.
fn is_trusted(owner: u32) -> bool {
    owner == user() || owner == 0 || fs::metadata("/").is_ok_and(|top| top.uid() == owner)
}

/// Whether another user could rename our entries in this folder.
fn lets_others_swap(folder: &Metadata) -> bool {
    // Many systems give each user a group with the same number and no other member.
    let is_own_group = folder.gid() == user() && groups()[0] == user();
    let writers = if is_own_group { ALL_WRITE } else { ALL_WRITE | GROUP_WRITES };
    !is_trusted(folder.uid()) || folder.mode() & writers != 0 && folder.mode() & STICKY == 0
}

/// The same place by a path that has no links, and that no other user can redirect.
fn settled(folder: &Path) -> Result<PathBuf> {
    let folder = folder.canonicalize()?;
    // From the top, so that no part can change once it has been checked.
    for part in Vec::from_iter(folder.ancestors()).into_iter().rev() {
        let found = fs::symlink_metadata(part)?;
        let is_safe = found.is_dir() && !lets_others_swap(&found);
        ensure!(is_safe, "another user can change {}", part.display());
    }
    Ok(folder)
}

/// Makes it if need be, and gives its settled path.
fn folder_at(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let parent = path.parent().unwrap_or(&path);
    // Under sudo, this also keeps root's folders out of the user's home.
    let existing = parent.ancestors().find(|above| above.exists()).unwrap_or(parent);
    let path = settled(existing)?.join(path.strip_prefix(existing)?);
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    let found = fs::symlink_metadata(&path)?;
    let is_private = found.is_dir() && found.uid() == user() && found.mode() & 0o077 == 0;
    ensure!(is_private, "it is not a private folder of yours");
    settled(&path)
}

/// Tries `fill` on a folder in the user's cache, and then on one in the temporary folder.
pub fn in_lasting_folder<T>(fill: impl Fn(&Path) -> Result<T>) -> Result<T> {
    let cache = dirs::cache_dir().map(|cache| cache.join("gputime"));
    let mut failures = Vec::new();
    for path in cache.into_iter().chain([env::temp_dir().join(format!("gputime-{}", user()))]) {
        match folder_at(&path).and_then(|folder| fill(&folder)) {
            Ok(done) => return Ok(done),
            Err(error) => failures.push(format!("{}: {error}", path.display())),
        }
    }
    Err(anyhow!(failures.join("; ")))
}

/// It goes when it is dropped.
pub fn scratch_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("gputime-").permissions(Permissions::from_mode(0o700));
    let make = |within: &Path| Ok(builder.tempdir_in(within)?);
    let made = settled(&env::temp_dir()).and_then(|temporary| make(&temporary));
    made.or_else(|_| in_lasting_folder(make)).map_err(|error| {
        anyhow!("cannot make a temporary folder ({error}); set TMPDIR to a folder of your own")
    })
}

/// Who may have made a folder that the user named for our output.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Alone,
    /// Also a member of one of the user's groups.
    Group,
}

impl Sharing {
    /// What a new folder allows, before the umask. Members cannot replace each other's files.
    pub fn builder(self) -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.mode(if self == Self::Group { 0o775 | STICKY } else { 0o755 });
        builder
    }

    /// Fails if we cannot write in the folder, or if a stranger put it or a link to it there.
    /// Gives the folder's path without links, which a stranger might have swapped later.
    pub fn check(self, path: &Path) -> io::Result<PathBuf> {
        let folder = path.canonicalize()?;
        // Some network and foreign disks give our files another owner.
        let owner_there = tempfile::tempfile_in(&folder)?.metadata()?.uid();
        let is_allowed = |found: Metadata| {
            let is_for_group = found.is_dir() && found.mode() & ALL_WRITE == 0;
            is_trusted(found.uid())
                || found.uid() == owner_there
                || self == Self::Group && is_for_group && groups().contains(&found.gid())
        };
        // A last slash would have a link followed.
        let entry = fs::symlink_metadata(PathBuf::from_iter(path.components()))?;
        if is_allowed(entry) && is_allowed(fs::symlink_metadata(&folder)?) {
            return Ok(folder);
        }
        Err(io::Error::other("it belongs to another user, who could swap what is in it"))
    }
}
