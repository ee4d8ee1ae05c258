//! What a SPIR-V module declares ahead of its functions.

use rustc_hash::FxHashMap;

use super::names::text_from;

const HEADER_WORDS: usize = 5;
const OP_SOURCE: u32 = 3;
const OP_STRING: u32 = 7;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CONSTANT: u32 = 43;
const OP_CONSTANT_COMPOSITE: u32 = 44;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_SPEC_CONSTANT_COMPOSITE: u32 = 51;
const OP_FUNCTION: u32 = 54;
const OP_DECORATE: u32 = 71;
const OP_MEMBER_DECORATE: u32 = 72;
const OP_EXECUTION_MODE_ID: u32 = 331;
const GL_COMPUTE: u32 = 5;
const LOCAL_SIZE: u32 = 17;
const LOCAL_SIZE_ID: u32 = 38;
const SPEC_ID: u32 = 1;
const BUILT_IN: u32 = 11;
const WORKGROUP_SIZE: u32 = 25;
const DRAW_INDEX: u32 = 4426;

/// One side of a workgroup.
#[derive(Clone, Copy)]
struct Side {
    default: u32,
    /// The specialisation constant that can replace it.
    constant: Option<u32>,
}

#[derive(Default)]
pub struct Preamble {
    /// The file that it says it was compiled from.
    pub source_file: Option<String>,
    pub has_draw_index: bool,
    /// By compute entry point. A size that is an expression is left out.
    local_sizes: Vec<(String, [Side; 3])>,
}

/// Each instruction's code and operands, up to the first function or the first that is cut.
fn instructions(spirv: &[u8]) -> impl Iterator<Item = (u32, &[[u8; 4]])> {
    let mut words = spirv.as_chunks::<4>().0.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let first = u32::from_ne_bytes(*words.first()?);
        let (instruction, rest) = words.split_at_checked((first >> 16).max(1) as usize)?;
        words = rest;
        (first & 0xFFFF != OP_FUNCTION).then_some((first & 0xFFFF, &instruction[1..]))
    })
}

fn text(words: &[[u8; 4]]) -> Option<String> {
    text_from(words.as_flattened().split(|&byte| byte == 0).next()?)
}

impl Preamble {
    pub fn read(spirv: &[u8]) -> Self {
        let (mut found, mut strings, mut entry_points) = (Self::default(), Vec::new(), Vec::new());
        let (mut spec_ids, mut constants) = (FxHashMap::default(), FxHashMap::default());
        let (mut literal_sizes, mut size_ids) = (FxHashMap::default(), FxHashMap::default());
        let (mut built_in_size, mut built_in_ids) = (None, None);
        for (code, operands) in instructions(spirv) {
            let mut words = [0; 5];
            words
                .iter_mut()
                .zip(operands)
                .for_each(|(word, bytes)| *word = u32::from_ne_bytes(*bytes));
            match (code, &words[..operands.len().min(5)]) {
                (OP_STRING, &[id, ..]) => strings.push((id, &operands[1..])),
                (OP_SOURCE, &[_, _, file, ..]) if found.source_file.is_none() => {
                    let string = strings.iter().find(|(id, _)| *id == file);
                    found.source_file = string.and_then(|(_, words)| text(words));
                }
                (OP_ENTRY_POINT, &[GL_COMPUTE, id, ..]) => entry_points.push((id, &operands[2..])),
                (OP_EXECUTION_MODE, &[id, LOCAL_SIZE, x, y, z]) => {
                    literal_sizes
                        .insert(id, [x, y, z].map(|default| Side { default, constant: None }));
                }
                (OP_EXECUTION_MODE_ID, &[id, LOCAL_SIZE_ID, x, y, z]) => {
                    size_ids.insert(id, [x, y, z]);
                }
                (OP_DECORATE, &[id, SPEC_ID, constant]) => drop(spec_ids.insert(id, constant)),
                (OP_DECORATE, &[id, BUILT_IN, WORKGROUP_SIZE]) => built_in_size = Some(id),
                (OP_DECORATE, &[_, BUILT_IN, DRAW_INDEX])
                | (OP_MEMBER_DECORATE, &[_, _, BUILT_IN, DRAW_INDEX]) => {
                    found.has_draw_index = true
                }
                (OP_CONSTANT | OP_SPEC_CONSTANT, &[_, id, default]) if !entry_points.is_empty() => {
                    constants.insert(id, Side { default, constant: spec_ids.get(&id).copied() });
                }
                (OP_CONSTANT_COMPOSITE | OP_SPEC_CONSTANT_COMPOSITE, &[_, id, x, y, z])
                    if built_in_size == Some(id) =>
                {
                    built_in_ids = Some([x, y, z]);
                }
                _ => {}
            }
        }
        let local_size = |(id, name)| {
            // The built-in overrides the execution mode.
            let sides = match built_in_ids.or(size_ids.get(&id).copied()) {
                Some([x, y, z]) => [*constants.get(&x)?, *constants.get(&y)?, *constants.get(&z)?],
                None => *literal_sizes.get(&id)?,
            };
            Some((text(name)?, sides))
        };
        Self { local_sizes: entry_points.into_iter().filter_map(local_size).collect(), ..found }
    }

    /// The invocations in a workgroup, given the ids and values of specialisation constants.
    pub fn local_size(&self, entry_point: &str, constants: &[(u32, u32)]) -> Option<u32> {
        let (_, sides) = self.local_sizes.iter().find(|(name, _)| name == entry_point)?;
        sides.iter().try_fold(1u32, |product, side| {
            let given = constants.iter().find(|(id, _)| Some(*id) == side.constant);
            product.checked_mul(given.map_or(side.default, |&(_, value)| value))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(instructions: &[(u32, &[u32])]) -> Vec<u8> {
        let encode = |&(code, operands): &(u32, &[u32])| {
            [&[(operands.len() as u32 + 1) << 16 | code], operands].concat()
        };
        let words = [0x0723_0203, 0x1_0000, 0, 9, 0]
            .into_iter()
            .chain(instructions.iter().flat_map(encode));
        words.flat_map(|word| word.to_ne_bytes()).collect()
    }

    #[test]
    fn the_source_file_is_found_and_cut_modules_do_no_harm() {
        let [a, b] = [*b"blur", *b".gl\0"].map(u32::from_ne_bytes);
        let spirv = module(&[(17, &[1]), (OP_STRING, &[5, a, b]), (OP_SOURCE, &[2, 450, 5])]);
        assert_eq!(Preamble::read(&spirv).source_file.as_deref(), Some("blur.gl"));
        assert!((0..spirv.len()).all(|len| Preamble::read(&spirv[..len]).source_file.is_none()));
        assert_eq!(Preamble::read(&[0; 52]).source_file, None);
    }

    #[test]
    fn random_instructions_give_no_text_that_they_lack() {
        let codes = [3, 7, 15, 16, 43, 44, 50, 51, 71, 72, 331];
        let words = [0, 1, 2, 5, 11, 17, 25, 38, u32::MAX, u32::from_ne_bytes(*b"run\0")];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..if std::env::var_os("GPUTIME_TEST_FULL").is_some() { 500_000 } else { 5000 } {
            let mut instruction = |_| {
                let operands = (0..random.u8(..7)).flat_map(|_| random.choice(words)).collect();
                (random.choice(codes).unwrap(), operands)
            };
            let parts: [(u32, Vec<u32>); 12] = std::array::from_fn(&mut instruction);
            let mut spirv = module(&parts.each_ref().map(|(code, rest)| (*code, &rest[..])));
            let at = random.usize(..spirv.len());
            spirv[at] = random.u8(..);
            let preamble = Preamble::read(&spirv[..spirv.len() - random.usize(..4)]);
            assert_eq!(preamble.local_size("absent", &[(1, u32::MAX)]), None);
            preamble.local_size("run", &[(1, u32::MAX)]);
            assert!(preamble.source_file.is_none_or(|file| !file.contains('\0')));
        }
    }

    #[test]
    fn a_local_size_follows_its_specialisation_constants() {
        let entry: &[u32] = &[GL_COMPUTE, 1, u32::from_ne_bytes(*b"run\0")];
        let (x, one): (&[u32], &[u32]) = (&[9, 2, 32], &[9, 3, 1]);
        let literal = [(OP_ENTRY_POINT, entry), (OP_EXECUTION_MODE, &[1, LOCAL_SIZE, 4, 2, 3])];
        assert_eq!(Preamble::read(&module(&literal)).local_size("run", &[(7, 64)]), Some(24));
        assert_eq!(Preamble::read(&module(&literal)).local_size("main", &[]), None);

        let constants =
            [(OP_DECORATE, &[2, SPEC_ID, 7][..]), (OP_SPEC_CONSTANT, x), (OP_CONSTANT, one)];
        let by_id = [literal[0], (OP_EXECUTION_MODE_ID, &[1, LOCAL_SIZE_ID, 2, 3, 3])];
        let built_in = [
            (OP_DECORATE, &[4, BUILT_IN, WORKGROUP_SIZE][..]),
            (OP_SPEC_CONSTANT_COMPOSITE, &[8, 4, 2, 3, 3]),
        ];
        for parts in [[&by_id[..], &constants, &[]], [&literal, &constants, &built_in]] {
            let preamble = Preamble::read(&module(&parts.concat()));
            assert_eq!(preamble.local_size("run", &[]), Some(32));
            assert_eq!(preamble.local_size("run", &[(6, 5), (7, 64)]), Some(64));
        }
    }
}
