//! Where each version of CPython keeps what we read, on 64-bit Linux with the GIL.

/// Offsets in bytes.
#[derive(Clone, Copy)]
pub struct Layout {
    pub minor: u32,
    /// In a thread's state: its innermost frame, unless its innermost call has that.
    pub thread_frame: Option<usize>,
    /// Until 3.12, each call of the interpreter has a struct on the native stack.
    pub calls: Option<Calls>,
    pub frame_previous: usize,
    pub frame_code: usize,
    /// In 3.10 the index of an instruction, and later its address.
    pub frame_instruction: usize,
    pub entry: Entry,
    pub code_first_line: usize,
    pub code_file: usize,
    pub code_name: usize,
    pub code_lines: usize,
    pub code_instructions: Option<usize>,
    /// In a string: its characters, if they are all ASCII and if not.
    pub text_ascii: usize,
    pub text_other: usize,
}

#[derive(Clone, Copy)]
pub struct Calls {
    /// In a thread's state.
    pub innermost: usize,
    pub previous: usize,
    pub frame: Option<usize>,
}

/// How to tell where the frames that one call of the interpreter runs end.
#[derive(Clone, Copy)]
pub enum Entry {
    EveryFrame,
    /// The last has a flag at this offset.
    Flagged(usize),
    /// They are followed by a frame on the native stack, whose owner at this offset is 3 or more.
    Shim(usize),
}

pub const FIRST_SHIM_OWNER: u8 = 3;
pub const THREAD_NEXT: usize = 8;
pub const OBJECT_TYPE: usize = 8;
/// Of a string and of a `bytes`.
pub const LENGTH: usize = 16;
pub const TEXT_STATE: usize = 32;
pub const BYTES_DATA: usize = 32;

const V10: Layout = Layout {
    minor: 10,
    thread_frame: Some(24),
    calls: Some(Calls { innermost: 48, previous: 8, frame: None }),
    frame_previous: 24,
    frame_code: 32,
    frame_instruction: 96,
    entry: Entry::EveryFrame,
    code_first_line: 40,
    code_file: 104,
    code_name: 112,
    code_lines: 120,
    code_instructions: None,
    text_ascii: 48,
    text_other: 72,
};

const V11: Layout = Layout {
    minor: 11,
    thread_frame: None,
    calls: Some(Calls { innermost: 56, previous: 16, frame: Some(8) }),
    frame_previous: 48,
    frame_instruction: 56,
    entry: Entry::Flagged(68),
    code_first_line: 72,
    code_file: 112,
    code_name: 128,
    code_lines: 136,
    code_instructions: Some(184),
    ..V10
};

const V12: Layout = Layout {
    minor: 12,
    calls: Some(Calls { innermost: 56, previous: 8, frame: Some(0) }),
    frame_previous: 8,
    frame_code: 0,
    entry: Entry::Shim(70),
    code_first_line: 68,
    code_instructions: Some(192),
    text_ascii: 40,
    text_other: 56,
    ..V11
};

const V13: Layout =
    Layout { minor: 13, thread_frame: Some(72), calls: None, code_instructions: Some(200), ..V12 };

const V14: Layout =
    Layout { minor: 14, entry: Entry::Shim(74), code_instructions: Some(208), ..V13 };

pub const LAYOUTS: [Layout; 5] = [V10, V11, V12, V13, V14];
