//! The page's data, as compressed blocks that together keep it under 10 MB.

use std::io::{BufWriter, IntoInnerError};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

/// Base64 adds a third to this, and the page's code a little more.
const MOST_BYTES: usize = 7_300_000;

/// Serialises as one array for each field, which compresses far better than one of objects.
macro_rules! columns {
    ($items:expr, |$item:pat_param| $($field:ident: $value:expr),+ $(,)?) => {{
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Columns<$($field),+> {
            $($field: Vec<$field>),+
        }
        let mut columns = Columns { $($field: Vec::new()),+ };
        for $item in $items {
            $(columns.$field.push($value);)+
        }
        columns
    }};
}

/// Turns values into the steps between them, which have fewer digits.
#[derive(Default)]
pub struct Steps(u64);

impl Steps {
    pub fn to(&mut self, value: u64) -> i64 {
        value.wrapping_sub(std::mem::replace(&mut self.0, value)) as i64
    }
}

/// Each is gzipped JSON, under a name.
#[derive(Default)]
pub struct Blocks(pub Vec<(&'static str, Vec<u8>)>);

impl Blocks {
    pub fn bytes_left(&self) -> usize {
        MOST_BYTES.saturating_sub(self.0.iter().map(|(_, bytes)| bytes.len()).sum())
    }

    /// For data whose size is bounded already.
    pub fn add(&mut self, name: &'static str, value: &impl Serialize) -> Result<()> {
        self.0.push((name, pack(value)?));
        Ok(())
    }

    /// Adds about as many of `count` items as fit in `room` bytes, at least one, and says how many.
    pub fn add_fitting<T: Serialize>(
        &mut self,
        name: &'static str,
        room: usize,
        mut count: usize,
        first: impl Fn(usize) -> T,
    ) -> Result<usize> {
        loop {
            let bytes = pack(&first(count))?;
            if bytes.len() <= room || count <= 1 {
                self.0.push((name, bytes));
                return Ok(count);
            }
            count = ((0.9 * count as f64 * room as f64 / bytes.len() as f64) as usize).max(1);
        }
    }
}

fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut out = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut out, value)?;
    Ok(out.into_inner().map_err(IntoInnerError::into_error)?.finish()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_left_out_only_when_there_is_no_room() {
        let noise = |count| Vec::from_iter((0..count as u64).map(|n| n.wrapping_pow(17)));
        let mut blocks = Blocks::default();
        assert_eq!(blocks.add_fitting("all", 5000, 100, noise).unwrap(), 100);
        let kept = blocks.add_fitting("some", 5000, 10_000, noise).unwrap();
        assert!(kept > 100 && (3000..=5000).contains(&blocks.0[1].1.len()), "{kept}");
    }
}
