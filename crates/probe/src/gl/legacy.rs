//! `glBegin` and display lists, inside which our own calls would fail or be recorded.

use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::{Kind, SizeClass};

use super::context::{Begun, Command, Context};
use super::{quick, with_context};
use crate::os::hook::{Caught, catching, hook_table};

const COMPILE: u32 = 0x1300;

/// No program has this name, so the context is asked for the true one.
const UNKNOWN_PROGRAM: u32 = u32::MAX;

const DRAW: Command =
    Command { kind: Kind::Draw, size: SizeClass::UNKNOWN, name: None, is_in_pass: true };

struct List {
    executes: bool,
    in_begin: bool,
    is_unbalanced: bool,
    /// The program's own note of it, as it was before the list.
    program: u32,
}

#[derive(Default)]
pub struct Legacy {
    /// Present between `glBegin` and `glEnd`.
    begun: Option<Option<Begun>>,
    list: Option<List>,
    /// A list may have left a `glBegin` open, so we can never again be sure.
    is_lost: bool,
}

impl Legacy {
    pub fn executes(&self) -> bool {
        self.list.as_ref().is_none_or(|list| list.executes)
    }

    pub fn allows_queries(&self) -> bool {
        self.begun.is_none() && !self.is_lost
    }

    pub fn allows_markers(&self) -> bool {
        self.allows_queries() && self.list.is_none()
    }
}

hook_table! { HOOKS, catching, |call|
    glBegin (mode: u32) => with_legacy(call, begin);
    glEnd () => with_legacy(call, end);
    glNewList (list: u32, mode: u32) => with_legacy(call, |context, pass| new_list(context, pass, mode));
    glEndList () => with_legacy(call, end_list);
    glCallList (list: u32) => with_legacy(call, call_lists);
    glCallLists (count: u32, kind: u32, lists: usize) => with_legacy(call, call_lists);
}

fn with_legacy(call: Caught<()>, hook: impl FnOnce(&mut Context, &dyn Fn())) {
    with_context(call.pass, |context| match context.timer.driver.info.has_legacy {
        true => hook(context, call.pass),
        false => (call.pass)(),
    })
}

fn begin(context: &mut Context, pass: &dyn Fn()) {
    if let Some(list) = &mut context.legacy.list {
        list.in_begin = true;
    }
    if context.legacy.executes() && context.legacy.begun.is_none() {
        context.legacy.begun = Some(context.session.guard(|| context.begin(DRAW)).flatten());
    }
    pass();
}

fn end(context: &mut Context, pass: &dyn Fn()) {
    pass();
    if let Some(list) = &mut context.legacy.list {
        list.is_unbalanced |= !std::mem::take(&mut list.in_begin);
    }
    if context.legacy.executes() {
        finish_begun(context);
    }
}

fn finish_begun(context: &mut Context) {
    if let Some(begun) = context.legacy.begun.take().flatten() {
        context.session.guard(|| context.finish(begun));
    }
}

fn new_list(context: &mut Context, pass: &dyn Fn(), mode: u32) {
    let may_start = context.legacy.begun.is_none() && context.legacy.list.is_none();
    context.session.guard(|| may_start.then(|| context.end_batch(false)));
    pass();
    if may_start && (context.legacy.is_lost || context.timer.driver.is_compiling_list()) {
        let (executes, program) = (mode != COMPILE, quick::local().program.get());
        context.legacy.list =
            Some(List { executes, in_begin: false, is_unbalanced: false, program });
        quick::use_program(UNKNOWN_PROGRAM);
    }
}

fn end_list(context: &mut Context, pass: &dyn Fn()) {
    pass();
    // That fails inside a `glBegin` that is being executed.
    let Some(list) = context.legacy.list.take_if(|list| !(list.executes && list.in_begin)) else {
        return;
    };
    let share = &context.programs.share;
    share.lists_are_unbalanced.fetch_or(list.is_unbalanced || list.in_begin, Relaxed);
    if quick::local().program.get() == UNKNOWN_PROGRAM {
        quick::use_program(list.program);
    } else {
        share.lists_change_program.store(true, Relaxed);
        quick::use_program(UNKNOWN_PROGRAM);
    }
}

fn call_lists(context: &mut Context, pass: &dyn Fn()) {
    if context.programs.share.lists_are_unbalanced.load(Relaxed) && !context.legacy.is_lost {
        context.session.guard(|| context.end_batch(true));
        context.legacy.is_lost = true;
        finish_begun(context);
    }
    // Inside `glBegin`, a list only gives vertices.
    if context.legacy.begun.is_some() {
        pass()
    } else {
        context.run(DRAW, pass)
    }
    if context.programs.share.lists_change_program.load(Relaxed) {
        quick::use_program(UNKNOWN_PROGRAM);
    }
}
