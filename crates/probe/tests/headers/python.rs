//! Our offsets into CPython, against each version's own headers.

use gputime_probe::python_layout::*;
use gputime_tests::cc;
use gputime_tests::locate::{self, Tools};
use tempfile::TempDir;

const HEADERS: &str = "
#define Py_BUILD_CORE
#include <stddef.h>
#include <Python.h>
#include <frameobject.h>
#if PY_MINOR_VERSION == 10
#define _PyInterpreterFrame PyFrameObject
#define _PyCFrame CFrame
#elif PY_MINOR_VERSION < 14
#include <internal/pycore_frame.h>
#define FRAME_OWNED_BY_INTERPRETER FRAME_OWNED_BY_CSTACK
#else
#include <internal/pycore_interpframe_structs.h>
#endif
";

fn claims(layout: &Layout) -> Vec<String> {
    let by_version = |names: [&'static str; 3]| names[[0, 1, 1, 2, 2][layout.minor as usize - 10]];
    let (thread, call, frame, code) =
        ("PyThreadState", "_PyCFrame", "_PyInterpreterFrame", "PyCodeObject");
    let (flag, owner) = match layout.entry {
        Entry::EveryFrame => (None, None),
        Entry::Flagged(offset) => (Some(offset), None),
        Entry::Shim(offset) => (None, Some(offset)),
    };
    let fields = [
        (thread, "next", Some(THREAD_NEXT)),
        (thread, by_version(["frame", "", "current_frame"]), layout.thread_frame),
        (thread, "cframe", layout.calls.map(|calls| calls.innermost)),
        (call, "previous", layout.calls.map(|calls| calls.previous)),
        (call, "current_frame", layout.calls.and_then(|calls| calls.frame)),
        (frame, by_version(["f_back", "previous", "previous"]), Some(layout.frame_previous)),
        (frame, by_version(["f_code", "f_code", "f_executable"]), Some(layout.frame_code)),
        (frame, by_version(["f_lasti", "prev_instr", "instr_ptr"]), Some(layout.frame_instruction)),
        (frame, "is_entry", flag),
        (frame, "owner", owner),
        (code, "co_firstlineno", Some(layout.code_first_line)),
        (code, "co_filename", Some(layout.code_file)),
        (code, by_version(["co_name", "co_qualname", "co_qualname"]), Some(layout.code_name)),
        (code, "co_linetable", Some(layout.code_lines)),
        (code, "co_code_adaptive", layout.code_instructions),
        ("PyObject", "ob_type", Some(OBJECT_TYPE)),
        ("PyBytesObject", "ob_base.ob_size", Some(LENGTH)),
        ("PyBytesObject", "ob_sval", Some(BYTES_DATA)),
        ("PyASCIIObject", "length", Some(LENGTH)),
        ("PyASCIIObject", "state", Some(TEXT_STATE)),
    ];
    let offsets = fields
        .into_iter()
        .filter_map(|(kind, field, at)| Some(format!("offsetof({kind}, {field}) == {}", at?)));
    let others = [
        Some(format!("sizeof(PyASCIIObject) == {}", layout.text_ascii)),
        Some(format!("sizeof(PyCompactUnicodeObject) == {}", layout.text_other)),
        owner.map(|_| format!("FRAME_OWNED_BY_INTERPRETER == {FIRST_SHIM_OWNER}")),
    ];
    offsets.chain(others.into_iter().flatten()).collect()
}

#[test]
fn every_offset_is_cpythons() {
    for (layout, python) in LAYOUTS.iter().zip(Tools::CPYTHONS) {
        let include = python.folder().join(format!("include/python3.{}", layout.minor));
        let (folder, Some(include)) = (TempDir::new().unwrap(), locate::existing(include)) else {
            return;
        };
        let source = HEADERS.to_owned() + &super::assertions(&claims(layout));
        cc(&source, folder.path().join("claims.o"), &["-c", "-w", "-I", include.to_str().unwrap()]);
    }
}
