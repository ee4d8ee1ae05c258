//! Reads one file of derived counters.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use super::formula::Formula;
use super::{Error, Result, ValueType};

const MOST_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout {
    /// Each is read apart, so that a mistake can be given its counter's name.
    #[serde(default)]
    counter: Vec<toml::Table>,
    #[serde(default)]
    presets: BTreeMap<String, Vec<Word>>,
}

/// Text without the spaces round it.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Word(pub String);

impl From<String> for Word {
    fn from(text: String) -> Self {
        Self(text.trim().into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    pub name: Word,
    pub description: Option<Word>,
    pub unit: Option<Word>,
    #[serde(rename = "type")]
    value_type: Option<Word>,
    #[serde(default)]
    pub inputs: Vec<Word>,
    formula: Option<String>,
}

impl Fields {
    pub fn value_type(&self) -> std::result::Result<Option<ValueType>, String> {
        let parse = |Word(text): &Word| {
            let known = [ValueType::U64, ValueType::F64].into_iter().find(|it| it.name() == text);
            known.ok_or_else(|| format!("`{text}` is no type; give `u64` or `f64`"))
        };
        self.value_type.as_ref().map(parse).transpose()
    }

    /// `None` for an entry that only declares its name.
    pub fn formula(&self) -> std::result::Result<Option<Formula>, String> {
        match (self.formula.as_deref(), self.inputs.len()) {
            (None, 0) => Ok(None),
            (None, 2..) => Err("it has several inputs; add a formula, such as \"0,1,+\"".into()),
            (text, inputs) => Formula::parse(text.unwrap_or("0"), inputs).map(Some),
        }
    }
}

pub struct Contents {
    pub counters: Vec<Fields>,
    pub presets: BTreeMap<String, Vec<Word>>,
}

pub fn mistake(file: &str, counter: Option<&str>, problem: impl Into<String>) -> Error {
    Error::BadDefinition {
        file: file.into(),
        counter: counter.map(Into::into),
        problem: problem.into(),
    }
}

pub fn parse(file: &str, text: &str) -> Result<Contents> {
    const SHAPE: &str = "write TOML with `[[counter]]` entries and a `[presets]` table";
    if text.len() > MOST_BYTES {
        return Err(too_large(file));
    }
    let text = text.trim_start_matches('\u{feff}');
    let layout: Layout = toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        mistake(file, None, format!("line {line}: {}; {SHAPE}", error.message()))
    })?;
    let fields = |(index, table): (usize, toml::Table)| {
        let name = table.get("name").and_then(toml::Value::as_str).map(str::trim);
        let name = name.map_or_else(|| format!("#{}", index + 1), String::from);
        table.try_into().map_err(|error: toml::de::Error| {
            let problem = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            let remedy = "give `inputs` as a list of names, and `name` and the rest as text";
            mistake(file, Some(&name), format!("{problem}; {remedy}"))
        })
    };
    let counters = layout.counter.into_iter().enumerate().map(fields).collect::<Result<_>>()?;
    Ok(Contents { counters, presets: layout.presets })
}

fn too_large(file: &str) -> Error {
    mistake(file, None, format!("it is larger than {} MiB; split it", MOST_BYTES >> 20))
}

pub fn unreadable(path: &Path, error: std::io::Error) -> Error {
    let remedy = "give the path of a TOML file, or of a folder of them";
    mistake(&path.to_string_lossy(), None, format!("{error}; {remedy}"))
}

/// UTF-16 is what some Windows tools save.
pub fn read(path: &Path) -> Result<String> {
    let (mut bytes, name) = (Vec::new(), path.to_string_lossy());
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, error))?;
    if bytes.len() > MOST_BYTES {
        return Err(too_large(&name));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = (!is_malformed).then(|| text.into_owned());
    text.ok_or_else(|| mistake(&name, None, "it is not Unicode text; save it as UTF-8"))
}
