//! `glBegin` and display lists, inside which our own calls would fail or be recorded.

use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::Kind;

use super::command::{Command, Size};
use super::context::{Begun, Context};
use super::{quick, with_context};
use crate::os::hook::{Caught, catching, hook_table};

const COMPILE: u32 = 0x1300;

/// No program has this name, so the context is asked for the true one.
const UNKNOWN_PROGRAM: u32 = u32::MAX;

const DRAW: Command = Command::programmed("glBegin", Kind::Draw, Size::Unknown);

struct List {
    name: u32,
    executes: bool,
    /// Whether it is inside a `glBegin`, once it has begun or ended one.
    in_begin: Option<bool>,
    /// It ends a `glBegin` that came before it.
    ends_outer_begin: bool,
    /// Our note of the bound program, as it was before the list.
    program: u32,
}

impl List {
    fn set_in_begin(&mut self, in_begin: bool) {
        self.ends_outer_begin |= !in_begin && self.in_begin.is_none();
        self.in_begin = Some(in_begin);
    }
}

#[derive(Default)]
pub struct Legacy {
    /// Present between `glBegin` and `glEnd`.
    begun: Option<Option<Begun>>,
    list: Option<List>,
    /// Some of several lists may have left a `glBegin` open.
    is_lost: bool,
}

impl Legacy {
    pub fn executes(&self) -> bool {
        self.list.as_ref().is_none_or(|list| list.executes)
    }

    /// For a call that a correct program makes only there.
    pub fn note_outside_begin(&mut self) {
        self.is_lost = false;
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
    glNewList (list: u32, mode: u32) => with_legacy(call, |context, pass| new_list(context, pass, list, mode));
    glEndList () => with_legacy(call, end_list);
    glCallList (list: u32) => with_legacy(call, |context, pass| call_lists(context, pass, Some(list)));
    glCallLists (count: u32, kind: u32, lists: usize) => with_legacy(call, |context, pass| call_lists(context, pass, None));
}

fn with_legacy(call: Caught<()>, hook: impl FnOnce(&mut Context, &dyn Fn())) {
    with_context(call.pass, |context| match context.timer.driver.info.has_legacy {
        true => hook(context, call.pass),
        false => (call.pass)(),
    })
}

fn begin(context: &mut Context, pass: &dyn Fn()) {
    context.legacy.list.iter_mut().for_each(|list| list.set_in_begin(true));
    if context.legacy.executes() && context.legacy.begun.is_none() {
        context.legacy.begun = Some(context.session.guard(|| context.begin(DRAW)).flatten());
    }
    pass();
}

fn end(context: &mut Context, pass: &dyn Fn()) {
    let mut begun = context.legacy.begun.take();
    begun.iter_mut().flatten().for_each(|begun| context.resume(begun));
    context.legacy.begun = begun;
    pass();
    context.legacy.list.iter_mut().for_each(|list| list.set_in_begin(false));
    if context.legacy.executes() {
        context.legacy.note_outside_begin();
        finish_begun(context);
    }
}

fn finish_begun(context: &mut Context) {
    if let Some(begun) = context.legacy.begun.take().flatten() {
        context.session.guard(|| context.finish(begun));
    }
}

fn new_list(context: &mut Context, pass: &dyn Fn(), name: u32, mode: u32) {
    context.legacy.note_outside_begin();
    let may_start = context.legacy.allows_markers();
    context.session.guard(|| may_start.then(|| context.end_batch(false)));
    pass();
    if may_start && context.timer.driver.is_compiling_list() {
        let (executes, program) = (mode != COMPILE, quick::local().program.get());
        context.legacy.list =
            Some(List { name, executes, in_begin: None, ends_outer_begin: false, program });
        quick::use_program(UNKNOWN_PROGRAM);
    }
}

fn end_list(context: &mut Context, pass: &dyn Fn()) {
    pass();
    // That fails inside a `glBegin` that is being executed.
    let Some(list) = context.legacy.list.take_if(|_| context.legacy.begun.is_none()) else {
        return;
    };
    let share = &context.programs.share;
    let mut unbalanced = share.unbalanced_lists.lock();
    unbalanced.remove(&list.name);
    let leaves = list.in_begin.filter(|&in_begin| in_begin || list.ends_outer_begin);
    unbalanced.extend(leaves.map(|in_begin| (list.name, in_begin)));
    share.any_unbalanced_list.store(!unbalanced.is_empty(), Relaxed);
    if quick::local().program.get() == UNKNOWN_PROGRAM {
        quick::use_program(list.program);
    } else {
        share.lists_change_program.store(true, Relaxed);
        quick::use_program(UNKNOWN_PROGRAM);
    }
}

/// `name` is that of the list, if there is only one.
fn call_lists(context: &mut Context, pass: &dyn Fn(), name: Option<u32>) {
    let share = &context.programs.share;
    let is_doubtful = share.any_unbalanced_list.load(Relaxed);
    let leaves = name
        .filter(|_| is_doubtful)
        .and_then(|name| share.unbalanced_lists.lock().get(&name).copied());
    if is_doubtful && name.is_none() && context.legacy.executes() {
        context.session.guard(|| context.end_batch(false));
        context.legacy.is_lost = true;
        finish_begun(context);
    }
    match leaves {
        Some(true) => begin(context, pass),
        Some(false) => end(context, pass),
        // Inside `glBegin`, a list only gives vertices.
        None if context.legacy.begun.is_some() => pass(),
        None => context.run(DRAW, pass),
    }
    if context.programs.share.lists_change_program.load(Relaxed) {
        quick::use_program(UNKNOWN_PROGRAM);
    }
}
