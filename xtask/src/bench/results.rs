//! The rows of a benchmark's tables.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The rows so far. Each is printed and saved at once, so a run that is cut short loses nothing.
pub struct Results {
    file: Option<PathBuf>,
    rows: Vec<Value>,
    failures: usize,
}

impl Results {
    pub fn new(file: Option<PathBuf>) -> Result<Self> {
        let results = Self { file, rows: Vec::new(), failures: 0 };
        results.save()?;
        Ok(results)
    }

    pub fn add(&mut self, title: &str, row: Result<(String, Value)>) -> Result<()> {
        match row {
            Ok((cells, figures)) => {
                println!("{title} {cells}");
                self.rows.push(figures);
            }
            Err(error) => {
                println!("{title} failed: {error:#}");
                self.failures += 1;
            }
        }
        self.save()
    }

    pub fn finish(&self) -> Result<()> {
        ensure!(self.failures == 0, "{} rows failed", self.failures);
        Ok(())
    }

    fn save(&self) -> Result<()> {
        let Some(path) = &self.file else { return Ok(()) };
        std::fs::write(path, serde_json::to_string(&self.rows)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

pub fn align<const N: usize>(cells: [String; N], widths: [usize; N]) -> String {
    let padded = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}"));
    padded.collect::<Vec<_>>().join(" ")
}
