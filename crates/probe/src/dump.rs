//! Saves shaders, and what drivers make of them, in the folder that `--dump-shaders` names.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{env, fs, process};

use gputime_measure::sync::Mutex;
use gputime_trace::{LossCause, Shader, settings};
use rustc_hash::FxHashMap;

use crate::os::{self, ForkLocal};
use crate::session::Session;

/// How long a stalled disk may hold up the program, once.
const PATIENCE: Duration = Duration::from_secs(5);

static DUMP: ForkLocal<Dump> = ForkLocal::new();

struct Dump {
    folder: Option<PathBuf>,
    /// Each file that was tried, and whether it is there.
    tried: Mutex<FxHashMap<String, bool>>,
    is_stalled: AtomicBool,
}

impl Default for Dump {
    fn default() -> Self {
        let folder = env::var_os(settings::DUMP_SHADERS).map(PathBuf::from);
        Self { folder, tried: Mutex::default(), is_stalled: AtomicBool::new(false) }
    }
}

pub fn is_wanted() -> bool {
    DUMP.get().folder.is_some()
}

/// A shader's code, kept until its stage and entry point, and so its id, are known.
#[derive(Clone)]
pub struct Source {
    bytes: Arc<[u8]>,
    extension: &'static str,
}

impl Source {
    /// Absent unless shaders are being saved.
    fn keep(bytes: &[u8], extension: &'static str) -> Option<Self> {
        (is_wanted() && !bytes.is_empty()).then(|| Self { bytes: bytes.into(), extension })
    }

    pub fn glsl(text: &[u8]) -> Option<Self> {
        Self::keep(text, "glsl")
    }

    /// SPIR-V, or else a driver's own format.
    pub fn binary(bytes: &[u8]) -> Option<Self> {
        const SPIRV_MAGIC: [u8; 4] = 0x0723_0203_u32.to_ne_bytes();
        Self::keep(bytes, if bytes.starts_with(&SPIRV_MAGIC) { "spv" } else { "bin" })
    }

    pub fn save_as(&self, shader: &Shader) {
        save(shader, self.extension, &self.bytes);
    }
}

/// Saves `ID.STAGE.ENDING`, once. Returns that name if the file is there.
pub fn save(shader: &Shader, ending: &str, bytes: &[u8]) -> Option<String> {
    let (dump, session) = (DUMP.get(), Session::current()?);
    let name = format!("{}.{}.{ending}", shader.id(), shader.stage.name());
    let path = dump.folder.as_ref()?.join(&name);
    let known = dump.tried.lock().get(&name).copied();
    let is_saved = known.unwrap_or_else(|| {
        let result = dump.write_on_own_thread(path, bytes.to_vec());
        dump.tried.lock().insert(name.clone(), result.is_ok());
        result.map_err(|error| session.lose(LossCause::NotSaved(error.to_string()), 1)).is_ok()
    });
    is_saved.then_some(name)
}

impl Dump {
    /// On the program's thread, a write past the file size limit would kill it.
    fn write_on_own_thread(&self, path: PathBuf, bytes: Vec<u8>) -> io::Result<()> {
        let stalled = || io::Error::other("the disk stalled");
        if self.is_stalled.load(Relaxed) {
            return Err(stalled());
        }
        let (sender, receiver) = mpsc::channel();
        os::spawn_without_signals("gputime-dump", move || drop(sender.send(write(&path, &bytes))))?;
        receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            self.is_stalled.store(true, Relaxed);
            Err(stalled())
        })
    }
}

/// The file gets its name only when it is whole. Other processes may be saving the same one.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return expect_same(path, bytes);
    }
    let unique = RandomState::new().hash_one(process::id());
    let partial = path.with_file_name(format!(".partial-{unique:016x}"));
    let written = os::open_trace_file(&partial, true)?.write_all(bytes);
    let named = written.and_then(|()| match fs::hard_link(&partial, path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => expect_same(path, bytes),
        // Some file systems have no links.
        Err(_) => fs::rename(&partial, path),
        Ok(()) => Ok(()),
    });
    let _ = fs::remove_file(&partial);
    named
}

fn expect_same(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    let is_same = found.is_file() && found.len() == bytes.len() as u64 && fs::read(path)? == bytes;
    if is_same { Ok(()) } else { Err(io::Error::other("something else has the file's name")) }
}
