//! The one file that holds the page's code and its data.
//!
//! Text from a trace is only in the blocks, as base64, so none of it is ever parsed as markup.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::blocks::Blocks;

macro_rules! sources {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../page/", $folder, $name)))),+]
    };
}

const STYLES: &[(&str, &str)] = sources!["": "theme.css", "view.css", "tables.css", "charts.css"];

const MODULES: &[(&str, &str)] = sources!["src/":
    "bar.js", "data.js", "dom.js", "flame.js", "format.js", "frame-detail.js", "frames.js",
    "main.js", "palette.js", "row-detail.js", "rows.js", "summary.js", "surface.js",
    "timeline-layout.js", "timeline-notes.js", "timeline.js", "tooltip.js", "track-painter.js",
    "track.js", "viewport.js",
];

pub fn write(blocks: &Blocks, out: &mut dyn Write) -> io::Result<()> {
    let nonce = RandomState::new().hash_one(());
    let styles: String = STYLES.iter().map(|(_, text)| *text).collect();
    let address = |code| format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(code));
    let imports = MODULES.iter().map(|(name, code)| (format!("#page/{name}"), address(code)));
    let imports = json!({ "imports": BTreeMap::from_iter(imports) });
    write!(
        out,
        r##"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>gputime</title>
<style nonce="{nonce}">{styles}</style>
<p id="status">Loading. This page needs JavaScript, and a browser from 2024 or later.</p>
<script nonce="{nonce}" type="importmap">{imports}</script>
<script nonce="{nonce}" type="module">import "#page/main.js";</script>
"##
    )?;
    blocks.0.iter().try_for_each(|(name, bytes)| {
        let text = BASE64_STANDARD.encode(bytes);
        writeln!(out, r#"<script type="application/gzip" id="data-{name}">{text}</script>"#)
    })
}
