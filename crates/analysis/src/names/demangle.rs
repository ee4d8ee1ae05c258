//! Demangles C++ names, at a cost that no name can raise.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, thread};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A short symbol can stand for gigabytes. PyTorch's longest name has 13 KB.
const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: u32 = 512;
const STACK_BYTES: usize = 64 << 20;

/// The parser backtracks, so a few crafted bytes can keep it busy for years, and it cannot be
/// stopped. It runs on a thread that we can leave behind, a few times at most.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_ABANDONED: usize = 2;
static ABANDONED: AtomicUsize = AtomicUsize::new(0);

/// Absent for anything but a C++ symbol of a sane size.
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_as(symbol, DemangleOptions::new())
}

/// A host function's symbol in any language, without parameters, template arguments or suffixes.
pub fn function_name(symbol: &str) -> String {
    // Compilers name the copies and cold parts of a function so.
    let stem = |text: &str| {
        text.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(text).to_owned()
    };
    let is_cpp =
        symbol.starts_with("_Z") && !is_rust(symbol.split(".llvm.").next().unwrap_or(symbol));
    if let Some(rust) = rustc_demangle::try_demangle(symbol).ok().filter(|_| !is_cpp) {
        return format!("{rust:#}");
    }
    let name = demangle_as(&stem(symbol), DemangleOptions::new().no_params().no_return_type());
    name.map_or_else(|| stem(symbol), |name| without_template_arguments(&name).unwrap_or(name))
}

/// `None` where an operator's name unbalances the brackets.
fn without_template_arguments(name: &str) -> Option<String> {
    let (mut depth, mut kept) = (0u32, String::new());
    for c in name.chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.checked_sub(1)?,
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
    }
    (depth == 0).then_some(kept)
}

fn demangle_as(symbol: &str, options: DemangleOptions) -> Option<String> {
    let is_cpp = symbol.starts_with("_Z") && !is_rust(symbol) && symbol.len() <= MAX_BYTES;
    if !is_cpp || ABANDONED.load(Ordering::Relaxed) >= MAX_ABANDONED {
        return None;
    }
    let (symbol, (sender, receiver)) = (symbol.to_owned(), mpsc::channel());
    let work = move || drop(sender.send(expand(&symbol, options)));
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).ok()?;
    let answer = receiver.recv_timeout(PATIENCE);
    if answer == Err(RecvTimeoutError::Timeout) {
        ABANDONED.fetch_add(1, Ordering::Relaxed);
    }
    answer.ok()?
}

/// Rust's older symbols look like C++ ones whose last part is a hash.
fn is_rust(symbol: &str) -> bool {
    let hash = symbol.strip_suffix('E').and_then(|rest| rest.rsplit_once("17h"));
    hash.is_some_and(|(_, hash)| hash.len() == 16 && hash.bytes().all(|c| c.is_ascii_hexdigit()))
}

fn expand(symbol: &str, options: DemangleOptions) -> Option<String> {
    let limit = ParseOptions::default().recursion_limit(MAX_DEPTH);
    let parsed = Symbol::new_with_options(symbol, &limit).ok()?;
    let mut text = Capped(String::new());
    let options = options.recursion_limit(MAX_DEPTH);
    parsed.structured_demangle(&mut text, &options).ok()?;
    Some(text.0)
}

struct Capped(String);

impl fmt::Write for Capped {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.0 += more;
        if self.0.len() > MAX_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}
