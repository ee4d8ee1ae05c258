//! Takes tokens, keys and passwords out of command lines. In doubt, it hides too much.

const HIDDEN: &str = "***";

/// A name with a word that ends in one of these is a secret's, as `PGPASSWORD` is.
const ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "secret",
    "secrets",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "authkey",
    "credential",
    "credentials",
    "authorization",
    "cookie",
];

/// These count only as whole words, which spares `--keyframes` and `--bypass`.
const WORDS: &[&str] = &["key", "keys", "pass", "pwd", "pw", "auth", "pat", "jwt", "bearer", "sig"];

/// A name that starts or ends with one of these is about a secret or about something else:
/// `--token-file`, `--num-key-value-heads`, `--render-pass`.
const HARMLESS_FIRST: &[&str] = &["max", "min", "num", "no", "pad", "eos", "bos", "render"];
const HARMLESS_LAST: &[&str] =
    &["file", "path", "dir", "count", "length", "size", "limit", "heads", "dim", "type"];

/// What comes before the secret in an HTTP header.
const SCHEMES: &[&str] = &["bearer ", "basic ", "token "];

/// A program's arguments, with `***` for each secret.
pub fn without_secrets(words: &[String]) -> Vec<String> {
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    before.zip(words).map(|(before, word)| hide_in_word(before, word)).collect()
}

/// The same for a line that a shell would run.
pub fn line_without_secrets(line: &str) -> String {
    let (mut shown, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(offset) = line[at..].find(is_in_name) {
        let start = at + offset;
        at = line[start..].find(|c| !is_in_name(c)).map_or(line.len(), |length| start + length);
        let (name, rest) = (&line[start..at], &line[at..]);
        let opening = line[copied..start].chars().next_back().filter(|&c| is_quote(c));
        let secret = password_in_url(rest).or_else(|| value_of(name, opening, rest));
        if let Some((skipped, length @ 1..)) = secret {
            shown.extend([&line[copied..at + skipped], HIDDEN]);
            at += skipped + length;
            copied = at;
        }
    }
    shown + &line[copied..]
}

fn hide_in_word(before: &str, word: &str) -> String {
    let is_option = before.starts_with('-') && before.chars().all(is_in_name);
    if is_option && names_secret(before) && !word.starts_with("--") {
        return HIDDEN.into();
    }
    // Only in a script does a space end a value.
    let is_script = is_option && !before.starts_with("--") && before.ends_with('c');
    match word.split_once('=').filter(|_| !is_script) {
        Some((name, value)) if name.chars().all(is_in_name) => {
            format!("{name}={}", hide_in_assigned(name, value))
        }
        _ => line_without_secrets(word),
    }
}

/// As in `--token=VALUE`, or in `--env=TOKEN=VALUE`.
fn hide_in_assigned(name: &str, value: &str) -> String {
    match value.split_once('=') {
        _ if names_secret(name) => HIDDEN.into(),
        Some((inner, _)) if inner.chars().all(is_in_name) && names_secret(inner) => {
            format!("{inner}={HIDDEN}")
        }
        _ => line_without_secrets(value),
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

fn is_quote(c: char) -> bool {
    c == '"' || c == '\''
}

fn names_secret(name: &str) -> bool {
    let mut spaced = String::new();
    let mut after_small = false;
    for c in name.chars() {
        spaced.extend((after_small && c.is_ascii_uppercase()).then_some(' '));
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        after_small = c.is_ascii_lowercase();
    }
    let words: Vec<_> = spaced.split_whitespace().collect();
    let is_secret =
        |word: &&str| WORDS.contains(word) || ENDINGS.iter().any(|end| word.ends_with(end));
    words.iter().any(is_secret)
        && !HARMLESS_FIRST.contains(&words[0])
        && !HARMLESS_LAST.contains(&words[words.len() - 1])
}

/// How far into `rest`, which follows a name, the secret starts, and its length.
type Found = Option<(usize, usize)>;

/// A user with no password is often a token.
fn password_in_url(rest: &str) -> Found {
    let address = rest.strip_prefix("://")?;
    let authority = address.split(|c: char| c == '/' || c.is_whitespace()).next()?;
    let (user, _) = authority.rsplit_once('@')?;
    let start = user.find(':').map_or(0, |colon| colon + 1);
    Some(("://".len() + start, user.len() - start))
}

/// `opening` is the quote just before the name.
fn value_of(name: &str, opening: Option<char>, rest: &str) -> Found {
    names_secret(name).then_some(())?;
    let closed = rest.trim_start_matches(|c| is_quote(c) || c == '\\');
    let is_gap = |c: char| c.is_whitespace() || c == ',';
    let value = match closed.trim_start().strip_prefix(['=', ':']) {
        // To a shell, `TOKEN= program` has no value.
        Some(value) if rest.starts_with('=') => value,
        Some(value) => without_scheme(value.trim_start()),
        None if name.starts_with('-') && closed.starts_with(is_gap) => {
            let mut value = closed.trim_start_matches(is_gap);
            while let Some(next_line) = value.strip_prefix("\\\n") {
                value = next_line.trim_start();
            }
            Some(value).filter(|value| !value.starts_with("--"))?
        }
        None => return None,
    };
    let still_open = opening.filter(|_| closed.len() == rest.len());
    Some((rest.len() - value.len(), value_length(value, still_open)))
}

fn without_scheme(value: &str) -> &str {
    let has = |scheme: &&&str| {
        value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    SCHEMES.iter().find(has).map_or(value, |scheme| value[scheme.len()..].trim_start())
}

/// Up to the end of a shell's word, or of the quotes that it is already in.
fn value_length(value: &str, outer: Option<char>) -> usize {
    let (mut chars, mut inner) = (value.char_indices(), None);
    while let Some((at, c)) = chars.next() {
        match c {
            // An escaped quote that comes first opens the value, in a script within a script.
            '\\' if at == 0 && value[1..].starts_with(is_quote) => {}
            '\\' if inner != Some('\'') => drop(chars.next()),
            _ if Some(c) == inner => inner = None,
            _ if inner.is_some() => {}
            _ if Some(c) == outer && at > 0 => return at,
            _ if is_quote(c) => inner = Some(c),
            _ if outer.is_none() && (c.is_whitespace() || ";&|".contains(c)) => return at,
            _ => {}
        }
    }
    value.len()
}
