//! Short forms of demangled C++ names.

use std::collections::BTreeMap;

/// Template arguments that say nothing of what a kernel computes.
const DATA_TYPES: &str = "void bool char short int long signed unsigned float double const true \
    false Half BFloat16 complex array Array tuple pair C OpaqueType";
/// How the names of more such types start, and those of the adaptors that PyTorch, CUTLASS and
/// CUB put round a functor.
const PLUMBING: &str = "__ Float8_ gpu_kernel AUnaryFunctor BUnaryFunctor BinaryFunctor ReduceOp \
    TensorList FusedOptimizerTensorList UnaryOpFunctor BinaryOpList BinaryOpScalar PointwiseOp \
    OffsetCalculator TrivialOffsetCalculator LoadWith StoreWith enable_ integral_constant \
    policy_hub Flash_";

/// Names that are still alike after this many further words are left so.
const MAX_DISTINCTIONS: usize = 4;

/// An identifier or number, without its namespaces.
struct Word<'a> {
    text: &'a str,
    in_template: bool,
    /// It is in a list of parameters, a cast or a lambda's signature.
    in_parentheses: bool,
}

fn words(name: &str) -> Vec<Word<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || "_$-".contains(c);
    let (mut angles, mut parentheses) = (0, 0);
    let mut words = Vec::new();
    let mut rest = name;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let (text, after) = rest.split_at(length.max(first.len_utf8()));
        rest = after;
        match first {
            '<' => angles += 1,
            '>' => angles -= 1,
            '(' | '{' | '[' => parentheses += 1,
            ')' | '}' | ']' => parentheses -= 1,
            // A lambda's number tells a reader nothing.
            '#' => rest = rest.trim_start_matches(|c: char| c.is_ascii_digit()),
            _ if length == 0 || rest.starts_with("::") => {}
            _ if ["anonymous", "namespace", "lambda", "operator"].contains(&text) => {}
            _ => {
                words.push(Word { text, in_template: angles > 0, in_parentheses: parentheses > 0 })
            }
        }
    }
    words
}

fn is_telling(word: &str) -> bool {
    !word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
        && !word.ends_with("_t")
        && !DATA_TYPES.split(' ').any(|name| name == word)
        && !PLUMBING.split(' ').any(|start| word.starts_with(start))
}

struct Short<'a> {
    function: &'a str,
    arguments: Vec<&'a str>,
    words: Vec<&'a str>,
}

impl<'a> Short<'a> {
    fn new(name: &'a str) -> Self {
        let words = words(name);
        let plain = || words.iter().filter(|word| !word.in_parentheses);
        let function = plain().rfind(|word| !word.in_template && word.text != "const");
        let functor = plain().find(|word| word.in_template && is_telling(word.text));
        Self {
            function: function.map_or(name, |word| word.text),
            // A name with no function is kept whole, so it has its arguments already.
            arguments: Vec::from_iter(function.and(functor).map(|word| word.text)),
            words: words.iter().map(|word| word.text).collect(),
        }
    }

    fn text(&self) -> String {
        match &self.arguments[..] {
            [] => self.function.to_owned(),
            arguments => format!("{}<{}>", self.function, arguments.join(",")),
        }
    }
}

/// The function's bare name, with the template argument that says most about it.
pub fn short_name(demangled: &str) -> String {
    Short::new(demangled).text()
}

/// As [`short_name`], but names that would be alike also get the first words in which they differ.
pub fn short_names(demangled: &[&str]) -> Vec<String> {
    let mut shorts: Vec<_> = demangled.iter().map(|name| Short::new(name)).collect();
    for _ in 0..MAX_DISTINCTIONS {
        let mut alike = BTreeMap::<String, Vec<&mut Short>>::new();
        for short in &mut shorts {
            alike.entry(short.text()).or_default().push(short);
        }
        for group in alike.into_values() {
            let longest = group.iter().map(|short| short.words.len()).max().unwrap_or(0);
            let differ =
                |&at: &usize| group.iter().any(|one| one.words.get(at) != group[0].words.get(at));
            if let Some(at) = (0..longest).find(differ) {
                group.into_iter().for_each(|short| short.arguments.extend(short.words.get(at)));
            }
        }
    }
    shorts.iter().map(Short::text).collect()
}
