//! Finds an instruction's line in a code object's `co_linetable`.
//!
//! Both functions take the instruction's offset in bytes, and give how far its line is from the
//! code's first. They give `None` for an instruction that has no line.

/// In 3.10, each entry is a length and a change of line.
pub fn in_pairs(table: &[u8], offset: usize) -> Option<i64> {
    const NO_LINE: i8 = -128;
    let (mut end, mut line) = (0, 0);
    for &[length, change] in table.as_chunks().0 {
        let change = Some(change as i8).filter(|&change| change != NO_LINE);
        (end, line) = (end + usize::from(length), line + i64::from(change.unwrap_or(0)));
        if offset < end {
            return change.map(|_| line);
        }
    }
    None
}

/// From 3.11, an entry starts with the only byte in it that has its top bit set.
pub fn in_locations(table: &[u8], offset: usize) -> Option<i64> {
    let (mut end, mut line) = (0, 0i64);
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let change = match entry[0] >> 3 & 15 {
            0..=9 => Some(0),
            form @ 10..=12 => Some(i64::from(form - 10)),
            13 | 14 => Some(signed_varint(&entry[1..])),
            _ => None,
        };
        end += 2 * (usize::from(entry[0] & 7) + 1);
        line = line.saturating_add(change.unwrap_or(0));
        if offset < end {
            return change.map(|_| line);
        }
    }
    None
}

/// Six bits a byte, the least first, with the sign in the lowest bit.
fn signed_varint(bytes: &[u8]) -> i64 {
    let length = bytes.iter().position(|byte| byte & 0x40 == 0).map_or(0, |last| last + 1);
    let value =
        bytes[..length].iter().rfold(0u32, |value, byte| value << 6 | u32::from(byte & 0x3f));
    i64::from(value >> 1) * if value & 1 == 0 { 1 } else { -1 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_instructions_of_any_table_have_a_line_only_within_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..if std::env::var_os("GPUTIME_TEST_FULL").is_some() { 500_000 } else { 5000 } {
            let table = Vec::from_iter((0..random.u8(..40)).map(|_| random.u8(..)));
            let offset = random.usize(..1000);
            assert!(in_pairs(&table, offset).is_none() || offset < 255 * (table.len() / 2));
            assert!(in_locations(&table, offset).is_none() || offset < 16 * table.len());
        }
    }
}
