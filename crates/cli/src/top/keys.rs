//! Decodes what is typed. Crossterm's reader is not used, as it spins once a terminal hangs up.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Text(char),
    Enter,
    Backspace,
    Escape,
    Up,
    Down,
    PageUp,
    PageDown,
    Suspend,
    Repaint,
}

/// A terminal sends each key's bytes together.
pub fn decode(bytes: &[u8]) -> Vec<Key> {
    let (text, mut keys) = (String::from_utf8_lossy(bytes), Vec::new());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        keys.extend(match letter {
            '\x1b' if letters.next_if(|next| "[O".contains(*next)).is_some() => {
                let first = letters.peek().copied();
                match (first, letters.find(|last| ('@'..='~').contains(last))) {
                    (_, Some('A')) => Some(Key::Up),
                    (_, Some('B')) => Some(Key::Down),
                    (Some('5'), Some('~')) => Some(Key::PageUp),
                    (Some('6'), Some('~')) => Some(Key::PageDown),
                    _ => None,
                }
            }
            '\x1b' => Some(Key::Escape),
            '\r' | '\n' => Some(Key::Enter),
            '\x7f' | '\x08' => Some(Key::Backspace),
            '\x1a' => Some(Key::Suspend),
            '\x0c' => Some(Key::Repaint),
            _ => (!letter.is_control()).then_some(Key::Text(letter)),
        });
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_an_unknown_sequence_is_taken_for_a_key() {
        let keys = decode("\x1b[1;5D\x1bOQ\x1b[15~é\x1b[6~\x1bOA\x1b".as_bytes());
        assert_eq!(keys, [Key::Text('é'), Key::PageDown, Key::Up, Key::Escape]);
    }
}
