//! Checks the manual against the command line's definitions, and against itself.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;

use super::Cli;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let paths = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == "md"));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    paths.chain([root.join("README.md")]).map(read).collect()
}

#[test]
fn every_example_parses() {
    let mut examples = 0;
    for (path, text) in pages() {
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for line in blocks.flat_map(str::lines).filter(|line| line.starts_with("gputime ")) {
            let words = shlex::split(line).unwrap().into_iter();
            let words = words.take_while(|word| !["&&", "&", "|", ">"].contains(&word.as_str()));
            if let Err(error) = Cli::try_parse_from(words) {
                panic!("{}: {line}\n{error}", path.display());
            }
            examples += 1;
        }
    }
    assert!(examples > 50, "{examples}");
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, text) in pages() {
        let text = String::from_iter(text.split("```").step_by(2));
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, place) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_place = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == place)
            };
            if !target.exists()
                || !place.is_empty() && !fs::read_to_string(target).is_ok_and(has_place)
            {
                broken.push(format!("{}: {link}", path.file_name().unwrap().display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
