//! Random changes that keep enough of a valid input to get past its first checks.

use fastrand::Rng;
use serde_json::{Value, json};

const EDGES: [u64; 12] = [
    0,
    1,
    2,
    63,
    255,
    100_000,
    u32::MAX as u64 - 1,
    u32::MAX as u64,
    1 << 53,
    i64::MAX as u64,
    u64::MAX - 1,
    u64::MAX,
];

const PIECES: &[&str] = &[
    "",
    " ",
    ",",
    "=",
    "..",
    "(",
    ")",
    "<",
    ">",
    "[",
    "]",
    "{",
    "}",
    "::",
    "\"",
    "'",
    "\\",
    "\n",
    "\r\n",
    "-",
    "-1",
    "0",
    "1e308",
    "NaN",
    "inf",
    "4294967295",
    "18446744073709551615",
    "é",
    "影",
    "\u{feff}",
    "\u{202e}",
    "\x1b[2J",
    "*",
    "%",
];

pub fn pick<'a, T>(random: &mut Rng, all: &'a [T]) -> &'a T {
    &all[random.usize(..all.len())]
}

/// Drops, repeats or moves a few items, or puts another's among them.
pub fn list<T: Clone>(random: &mut Rng, items: &mut Vec<T>, others: &[T]) {
    let start = random.usize(..=items.len());
    let part = start..items.len().min(start + random.usize(..6));
    let copy = items[part.clone()].to_vec();
    match random.u8(..4) {
        0 => drop(items.drain(part)),
        1 => drop(items.splice(part, others.to_vec())),
        2 => drop(items.splice(start..start, others.to_vec())),
        _ => {
            let to = random.usize(..=items.len());
            items.splice(to..to, copy);
        }
    }
}

pub fn text(random: &mut Rng, sound: &str) -> String {
    let mut chars = Vec::from_iter(sound.chars());
    for _ in 0..random.usize(1..4) {
        let times = if random.u8(..20) == 0 { 300 } else { 1 };
        let piece = Vec::from_iter(pick(random, PIECES).repeat(times).chars());
        list(random, &mut chars, &piece);
    }
    String::from_iter(chars)
}

pub fn bytes(random: &mut Rng, bytes: &mut Vec<u8>) {
    let piece = Vec::from_iter((0..random.usize(..4)).map(|_| random.u8(..)));
    list(random, bytes, &piece);
}

/// Changes one thing, somewhere inside.
pub fn value(random: &mut Rng, it: &mut Value) {
    match it {
        Value::Object(fields) if !fields.is_empty() => {
            let index = random.usize(..fields.len());
            value(random, fields.values_mut().nth(index).unwrap());
        }
        Value::Array(items) if !items.is_empty() && random.u8(..5) > 0 => {
            let index = random.usize(..items.len());
            value(random, &mut items[index]);
        }
        Value::Array(items) if random.bool() => items.clear(),
        Value::Array(items) => list(random, items, &[]),
        Value::String(sound) => *sound = text(random, sound),
        Value::Bool(is_so) => *is_so = !*is_so,
        Value::Number(number) if number.is_f64() => {
            *it = json!(pick(random, &[0.0, -1.0, 1e-44, 1e-7, 0.5, 1.0, 3e38, -3e38, 1e308]));
        }
        _ => {
            *it = match random.u8(..8) {
                0 => Value::Null,
                1 => json!(pick(random, &[-1, i64::MIN])),
                2 => json!(it.as_u64().unwrap_or(0).wrapping_add(1)),
                _ => json!(pick(random, &EDGES)),
            }
        }
    }
}
