//! Programs, pipelines, framebuffers, their labels, and debug groups.

use std::ffi::c_char;

use gputime_measure::gl::stage_of;
use gputime_trace::{HostCall, Stage};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::context::Context;
use super::programs::shader;
use super::{quick, then, with_context};
use crate::arguments::slice_of;
use crate::dump::Source;
use crate::os::hook::{Caught, catching, hook_table};

const READ_FRAMEBUFFER: u32 = 0x8CA8;
const FRAMEBUFFER: u32 = 0x8D40;

/// Each as KHR_debug and as EXT_debug_label know it.
const PROGRAM: [u32; 2] = [0x82E2, 0x8B40];
const SHADER: [u32; 2] = [0x82E1, 0x8B48];
const PIPELINE: [u32; 2] = [0x82E4, 0x8A4F];

/// Longer labels are cut.
const MAX_NAME_BYTES: usize = 1024;

hook_table! { HOOKS, catching, |call|
    glUseProgram | glUseProgramObjectARB (program: u32) => (quick::use_program(program), (call.pass)()).1, unless quick::try_use_program(program);
    glCreateProgram | glCreateProgramObjectARB () -> u32
        => then(call.pass, |context, program| context.programs.share.created(program, Vec::new()));
    glDeleteProgram (program: u32) => then(call.pass, |context, ()| context.programs.share.deleted(program));
    glLinkProgram | glLinkProgramARB (program: u32) => compiling(call, |context, ()| {
        let (share, driver) = (&context.programs.share, &context.timer.driver);
        share.linked(driver, program, share.attached(driver, program));
    });
    glProgramBinary | glProgramBinaryOES (program: u32, format: u32, binary: *const u8, length: i32)
        => compiling(call, |context, ()| {
            let binary = list(binary, length);
            let shaders = vec![shader(Stage::Other, xxh3_64(binary), Source::binary(binary))];
            context.programs.share.linked(&context.timer.driver, program, shaders);
        });
    glCreateShaderProgramv | glCreateShaderProgramvEXT
        (kind: u32, count: i32, sources: *const *const c_char) -> u32
        => compiling(call, |context, program| {
            let source: Vec<_> = list(sources, count).iter().map(|&part| text(part, -1)).collect();
            let source = source.concat();
            let shaders = vec![shader(stage_of(kind), xxh3_64(&source), Source::glsl(&source))];
            context.programs.share.created(program, shaders);
        });

    glCreateShader | glCreateShaderObjectARB (kind: u32) -> u32
        => then(call.pass, |context, shader| context.programs.share.created_shader(shader));
    glCompileShader | glCompileShaderARB (shader: u32) => compiling(call, |_, ()| {});
    glShaderBinary (count: i32, shaders: *const u32, format: u32, binary: *const u8, length: i32)
        => compiling(call, |context, ()| {
            let binary = list(binary, length);
            let (hash, kept) = (xxh3_64(binary), Source::binary(binary));
            for &shader in list(shaders, count) {
                context.programs.share.note_shader(shader, |noted| (noted.hash, noted.binary) = (hash, kept.clone()));
            }
        });
    glSpecializeShader | glSpecializeShaderARB
        (shader: u32, entry: *const c_char, count: i32, indices: *const u32, values: *const u32)
        => compiling(call, |context, ()| {
            specialised(context, shader, text(entry, -1), [indices, values].map(|it| list(it, count)))
        });

    glBindProgramPipeline | glBindProgramPipelineEXT (pipeline: u32)
        => changing(call, |context| context.programs.pipeline = pipeline);
    glUseProgramStages | glUseProgramStagesEXT (pipeline: u32, bits: u32, program: u32)
        => changing(call, |context| context.programs.use_stages(pipeline, bits, program));
    glDeleteProgramPipelines | glDeleteProgramPipelinesEXT (count: i32, pipelines: *const u32)
        => changing(call, |context| {
            list(pipelines, count).iter().for_each(|&it| context.programs.delete_pipeline(it));
            context.forget_subjects();
        });

    glBindFramebuffer | glBindFramebufferEXT | glBindFramebufferOES (target: u32, framebuffer: u32)
        => changing(call, |context| context.framebuffers.bind(framebuffer)), unless target == READ_FRAMEBUFFER;
    glDeleteFramebuffers | glDeleteFramebuffersEXT | glDeleteFramebuffersOES (count: i32, all: *const u32)
        => changing(call, |context| list(all, count).iter().for_each(|&it| context.framebuffers.delete(it)));

    glObjectLabel | glObjectLabelKHR (kind: u32, object: u32, length: i32, name: *const c_char)
        => changing(call, |context| label(context, kind, object, text(name, length)));
    glLabelObjectEXT (kind: u32, object: u32, length: i32, name: *const c_char)
        => changing(call, |context| label(context, kind, object, text(name, ext_length(length))));
    glPushDebugGroup | glPushDebugGroupKHR (source: u32, id: u32, length: i32, name: *const c_char)
        => changing(call, |context| context.groups.push(text(name, length)));
    glPushGroupMarkerEXT (length: i32, name: *const c_char)
        => changing(call, |context| context.groups.push(text(name, ext_length(length))));
    glPopDebugGroup | glPopDebugGroupKHR | glPopGroupMarkerEXT () => changing(call, pop_group);
}

/// An array that the program has just passed.
fn list<'a, T>(items: *const T, count: i32) -> &'a [T] {
    // SAFETY: the driver has read the same.
    unsafe { slice_of(items, count.max(0) as usize) }
}

/// With a negative length it is terminated. A length that the driver refused may be anything.
fn text<'a>(start: *const c_char, length: i32) -> &'a [u8] {
    let most = if start.is_null() { 0 } else { usize::try_from(length).unwrap_or(usize::MAX) };
    // SAFETY: the program gave that many characters, or fewer and a terminator.
    unsafe { slice_of(start.cast(), (0..most).take_while(|&at| *start.add(at) != 0).count()) }
}

/// The EXT functions take zero for a terminated string.
fn ext_length(length: i32) -> i32 {
    if length == 0 { -1 } else { length }
}

/// For a call that changes the row of the next command.
fn changing(call: Caught<()>, change: impl FnOnce(&mut Context)) {
    then(call.pass, |context, ()| {
        quick::close();
        change(context);
    })
}

fn compiling<R: Copy>(call: Caught<R>, note: impl FnOnce(&mut Context, R)) -> R {
    with_context(call.pass, |context| {
        let result = context.session.time_host(HostCall::Compile, call.pass);
        quick::close();
        if context.legacy.allows_queries() {
            context.session.guard(|| note(context, result));
        }
        result
    })
}

fn specialised(context: &Context, shader: u32, entry_point: &[u8], constants: [&[u32]; 2]) {
    let words = constants.into_iter().flatten().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<_> = words.chain(entry_point.iter().copied()).collect();
    context
        .programs
        .share
        .note_shader(shader, |noted| noted.hash = xxh3_64_with_seed(&bytes, noted.hash));
}

fn label(context: &mut Context, kind: u32, object: u32, name: &[u8]) {
    let name = &name[..name.len().min(MAX_NAME_BYTES)];
    let label = (!name.is_empty()).then(|| String::from_utf8_lossy(name).into_owned());
    if PROGRAM.contains(&kind) {
        context.programs.share.label(object, label);
    } else if SHADER.contains(&kind) {
        context.programs.share.note_shader(object, |noted| noted.label = label);
    } else if PIPELINE.contains(&kind) {
        context.programs.label_pipeline(object, label);
        context.forget_subjects();
    } else if kind == FRAMEBUFFER {
        context.framebuffers.label(object, label);
    }
}

fn pop_group(context: &mut Context) {
    if context.groups.pop() {
        context.end_batch(false);
        context.framebuffers.changed = true;
        context.session.end_frame();
    }
}
