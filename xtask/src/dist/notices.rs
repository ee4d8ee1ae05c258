//! The licences of the crates that are compiled into what is shipped.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::shell::{self, cargo};

const SHIPPED: &str = "-p gputime -p gputime-probe -p gputime-c -p gputime-python";

const HEAD: &str = "\
gputime's binaries hold Rust's standard library (MIT OR Apache-2.0, https://github.com/rust-lang/rust)
and the crates below, unchanged. The source of each is at the address given. The licences and notices
that come with them follow the list. A crate that comes with none is used under LICENSE-APACHE or
LICENSE-MIT, as its line allows, with the copyright of its authors.
";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    /// Our own crates have none.
    source: Option<String>,
    manifest_path: PathBuf,
}

pub fn text() -> Result<String> {
    let tree = format!("tree --locked {SHIPPED} --edges normal,no-proc-macro --prefix none");
    let tree = shell::read(&mut cargo(&tree))?;
    let shipped: BTreeSet<Vec<_>> =
        tree.lines().map(|line| line.split(' ').take(2).collect()).collect();
    let metadata = "metadata --locked --format-version 1 --filter-platform host-tuple";
    let metadata: Metadata = serde_json::from_str(&shell::read(&mut cargo(metadata))?)?;

    let mut notices = format!("{HEAD}\n");
    let mut users = BTreeMap::<String, BTreeSet<&str>>::new();
    for Package { name, version, license, source, manifest_path } in &metadata.packages {
        if source.is_none() || !shipped.contains(&vec![name.as_str(), &format!("v{version}")]) {
            continue;
        }
        let license = license.as_deref().unwrap_or("see its text");
        notices +=
            &format!("{name} {version} ({license}) https://crates.io/crates/{name}/{version}\n");
        let texts = licences_in(&manifest_path.with_file_name(""), 1)?;
        let is_ours = license.split(" OR ").any(|name| ["Apache-2.0", "MIT"].contains(&name));
        ensure!(is_ours || !texts.is_empty(), "found no text of {name}'s licence ({license})");
        for text in texts {
            users.entry(text).or_default().insert(name);
        }
    }
    for (text, names) in users {
        let names = Vec::from_iter(names).join(", ");
        notices += &format!("\n{:=<100}\n{names}\n\n{text}\n", "");
    }
    Ok(notices)
}

/// A crate that bundles a C library, as zstd's does, has that library's licence a folder down.
fn licences_in(folder: &Path, folders_down: u32) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_uppercase());
        // zstd offers the GPL in this file, as a choice that we do not take.
        let is_sole_copying = name == "COPYING" && !folder.join("LICENSE").exists();
        let starts = ["LICENSE", "LICENCE", "COPYRIGHT", "NOTICE"];
        let is_licence = is_sole_copying
            || starts.iter().any(|start| name.starts_with(start)) && !name.ends_with(".RS");
        if path.is_dir() && folders_down > 0 {
            texts.extend(licences_in(&path, folders_down - 1)?);
        } else if path.is_file() && is_licence {
            texts.push(String::from_utf8_lossy(&fs::read(path)?).trim().replace("\r\n", "\n"));
        }
    }
    Ok(texts)
}
