//! The calls that give a context a command. Arguments that we do not read have short names.

use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::EventType::{ColorClear, DepthClear};
use gputime_trace::Kind::{self, Clear, Copy, Dispatch, Draw, Mesh, Other};

use super::command::{Command, Size};
use super::context::IS_STACKED;
use super::{Current, quick};
use crate::arguments::slice_of;
use crate::os::hook::{Caught, catching, hook_table};
use crate::stream::thread::Inside;

const UNSIZED: Size = Size::Unknown;
const COLOR_BUFFER_BIT: u32 = 0x4000;
const COLOR: u32 = 0x1800;

#[inline(always)]
fn vertices(count: u32, instances: u32) -> (Kind, Size) {
    (Draw, Size::Exact(u64::from(count) * u64::from(instances)))
}

#[inline]
fn many(counts: *const u32, draws: i32) -> (Kind, Size) {
    // SAFETY: the driver is about to read the same.
    let counts = unsafe { slice_of(counts, draws.max(0) as usize) };
    (Draw, Size::Exact(counts.iter().copied().map(u64::from).sum()))
}

#[inline(always)]
fn volume(x: u32, y: u32, z: u32) -> Size {
    Size::Exact((u64::from(x) * u64::from(y)).saturating_mul(z.into()))
}

fn area([x0, y0, x1, y1]: [i32; 4]) -> Size {
    volume(x0.abs_diff(x1), y0.abs_diff(y1), 1)
}

fn bytes(size: usize) -> Size {
    Size::Exact(size as u64)
}

fn run(call: Caught<()>, command: Command) {
    let Some(mut inside) = Inside::enter() else {
        IS_STACKED.store(true, Relaxed);
        return (call.pass)();
    };
    match inside.context.as_mut().and_then(Current::context) {
        Some(context) => context.run(command, call.pass),
        None => (call.pass)(),
    }
}

fn programmed(call: Caught<()>, (kind, size): (Kind, Size)) {
    run(call, Command::programmed(call.name, kind, size));
}

fn fixed(call: Caught<()>, kind: Kind, size: Size) {
    run(call, Command::fixed(call.name, kind, size));
}

/// Of the bound framebuffer.
fn clear(call: Caught<()>, has_color: bool) {
    let event = Some(if has_color { ColorClear } else { DepthClear });
    run(call, Command { is_in_pass: true, event, ..Command::fixed(call.name, Clear, UNSIZED) });
}

/// For [`hook_table`]: the body is the command's kind and size.
macro_rules! counting {
    ($name:ident, $call:ident, {$arguments:tt, $command:expr}) => {
        catching!($name, $call, {$arguments, programmed($call, $command), unless quick::count($command)})
    };
}

hook_table! { PROGRAMMED, counting, |call|
    glDrawArrays | glDrawArraysEXT (mode: u32, first: u32, count: u32) => vertices(count, 1);
    glDrawArraysInstanced | glDrawArraysInstancedARB | glDrawArraysInstancedEXT
        | glDrawArraysInstancedANGLE | glDrawArraysInstancedNV
        (mode: u32, first: u32, count: u32, instances: u32) => vertices(count, instances);
    glDrawArraysInstancedBaseInstance | glDrawArraysInstancedBaseInstanceEXT
        (mode: u32, first: u32, count: u32, instances: u32, a: u32) => vertices(count, instances);

    glDrawElements (mode: u32, count: u32, a: u32, b: usize) => vertices(count, 1);
    glDrawElementsBaseVertex | glDrawElementsBaseVertexEXT | glDrawElementsBaseVertexOES
        (mode: u32, count: u32, a: u32, b: usize, c: u32) => vertices(count, 1);
    glDrawElementsInstanced | glDrawElementsInstancedARB | glDrawElementsInstancedEXT
        | glDrawElementsInstancedANGLE | glDrawElementsInstancedNV
        (mode: u32, count: u32, a: u32, b: usize, instances: u32) => vertices(count, instances);
    glDrawElementsInstancedBaseInstance | glDrawElementsInstancedBaseInstanceEXT
        | glDrawElementsInstancedBaseVertex | glDrawElementsInstancedBaseVertexEXT
        | glDrawElementsInstancedBaseVertexOES
        (mode: u32, count: u32, a: u32, b: usize, instances: u32, c: u32) => vertices(count, instances);
    glDrawElementsInstancedBaseVertexBaseInstance | glDrawElementsInstancedBaseVertexBaseInstanceEXT
        (mode: u32, count: u32, a: u32, b: usize, instances: u32, c: u32, d: u32)
        => vertices(count, instances);
    glDrawRangeElements | glDrawRangeElementsEXT
        (mode: u32, a: u32, b: u32, count: u32, c: u32, d: usize) => vertices(count, 1);
    glDrawRangeElementsBaseVertex | glDrawRangeElementsBaseVertexEXT | glDrawRangeElementsBaseVertexOES
        (mode: u32, a: u32, b: u32, count: u32, c: u32, d: usize, e: u32) => vertices(count, 1);

    glMultiDrawArrays | glMultiDrawArraysEXT (mode: u32, a: usize, counts: *const u32, draws: i32)
        => many(counts, draws);
    glMultiDrawElements | glMultiDrawElementsEXT (mode: u32, counts: *const u32, a: u32, b: usize, draws: i32)
        => many(counts, draws);
    glMultiDrawElementsBaseVertex | glMultiDrawElementsBaseVertexEXT
        (mode: u32, counts: *const u32, a: u32, b: usize, draws: i32, c: usize) => many(counts, draws);
    glMultiModeDrawArraysIBM (modes: usize, a: usize, counts: *const u32, draws: i32, b: u32)
        => many(counts, draws);
    glMultiModeDrawElementsIBM (modes: usize, counts: *const u32, a: u32, b: usize, draws: i32, c: u32)
        => many(counts, draws);

    glDrawArraysIndirect (mode: u32, a: usize) => (Draw, Size::Draws(1));
    glDrawElementsIndirect (mode: u32, a: u32, b: usize) => (Draw, Size::Draws(1));
    glMultiDrawArraysIndirect | glMultiDrawArraysIndirectEXT | glMultiDrawArraysIndirectAMD
        (mode: u32, a: usize, draws: u32, c: u32) => (Draw, Size::Draws(draws));
    glMultiDrawElementsIndirect | glMultiDrawElementsIndirectEXT | glMultiDrawElementsIndirectAMD
        (mode: u32, a: u32, b: usize, draws: u32, d: u32) => (Draw, Size::Draws(draws));
    glMultiDrawArraysIndirectCount | glMultiDrawArraysIndirectCountARB
        (mode: u32, a: usize, b: usize, c: u32, d: u32) => (Draw, UNSIZED);
    glMultiDrawElementsIndirectCount | glMultiDrawElementsIndirectCountARB
        (mode: u32, a: u32, b: usize, c: usize, d: u32, e: u32) => (Draw, UNSIZED);
    glMultiDrawArraysIndirectBindlessNV (mode: u32, a: usize, b: u32, c: u32, d: u32) => (Draw, UNSIZED);
    glMultiDrawArraysIndirectBindlessCountNV (mode: u32, a: usize, b: u32, c: u32, d: u32, e: u32)
        => (Draw, UNSIZED);
    glMultiDrawElementsIndirectBindlessNV (mode: u32, a: u32, b: usize, c: u32, d: u32, e: u32)
        => (Draw, UNSIZED);
    glMultiDrawElementsIndirectBindlessCountNV (mode: u32, a: u32, b: usize, c: u32, d: u32, e: u32, f: u32)
        => (Draw, UNSIZED);

    glDrawTransformFeedback | glDrawTransformFeedbackEXT | glDrawTransformFeedbackNV (mode: u32, a: u32)
        => (Draw, UNSIZED);
    glDrawTransformFeedbackInstanced | glDrawTransformFeedbackInstancedEXT | glDrawTransformFeedbackStream
        (mode: u32, a: u32, b: u32) => (Draw, UNSIZED);
    glDrawTransformFeedbackStreamInstanced (mode: u32, a: u32, b: u32, c: u32) => (Draw, UNSIZED);

    glCallCommandListNV (list: u32) => (Draw, UNSIZED);
    glDrawCommandsNV (mode: u32, a: u32, b: usize, c: usize, d: u32) => (Draw, UNSIZED);
    glDrawCommandsAddressNV (mode: u32, a: usize, b: usize, c: u32) => (Draw, UNSIZED);
    glDrawCommandsStatesNV (a: u32, b: usize, c: usize, d: usize, e: usize, f: u32) => (Draw, UNSIZED);
    glDrawCommandsStatesAddressNV (a: usize, b: usize, c: usize, d: usize, e: u32) => (Draw, UNSIZED);
    glDrawTextureNV (a: u32, b: u32, c: f32, d: f32, e: f32, f: f32, g: f32, h: f32, i: f32, j: f32, k: f32)
        => vertices(4, 1);
    glDrawVkImageNV (a: u64, b: u32, c: f32, d: f32, e: f32, f: f32, g: f32, h: f32, i: f32, j: f32, k: f32)
        => vertices(4, 1);
    glCoverFillPathNV | glCoverStrokePathNV (a: u32, b: u32) => (Draw, UNSIZED);
    glStencilFillPathNV | glStencilStrokePathNV (a: u32, b: u32, c: u32) => (Draw, UNSIZED);
    glStencilThenCoverFillPathNV | glStencilThenCoverStrokePathNV (a: u32, b: u32, c: u32, d: u32)
        => (Draw, UNSIZED);
    glCoverFillPathInstancedNV | glCoverStrokePathInstancedNV
        (a: u32, b: u32, c: usize, d: u32, e: u32, f: u32, g: usize) => (Draw, UNSIZED);
    glStencilFillPathInstancedNV | glStencilStrokePathInstancedNV
        (a: u32, b: u32, c: usize, d: u32, e: u32, f: u32, g: u32, h: usize) => (Draw, UNSIZED);
    glStencilThenCoverFillPathInstancedNV | glStencilThenCoverStrokePathInstancedNV
        (a: u32, b: u32, c: usize, d: u32, e: u32, f: u32, g: u32, h: u32, i: usize) => (Draw, UNSIZED);

    glRectf (a: f32, b: f32, c: f32, d: f32) => vertices(4, 1);
    glRectd (a: f64, b: f64, c: f64, d: f64) => vertices(4, 1);
    glRecti (a: u32, b: u32, c: u32, d: u32) => vertices(4, 1);
    glRects (a: i16, b: i16, c: i16, d: i16) => vertices(4, 1);
    glRectfv | glRectdv | glRectiv | glRectsv (a: usize, b: usize) => vertices(4, 1);
    glDrawTexfOES (a: f32, b: f32, c: f32, d: f32, e: f32) => vertices(4, 1);
    glDrawTexiOES | glDrawTexxOES (a: u32, b: u32, c: u32, d: u32, e: u32) => vertices(4, 1);
    glDrawTexsOES (a: i16, b: i16, c: i16, d: i16, e: i16) => vertices(4, 1);
    glDrawTexfvOES | glDrawTexivOES | glDrawTexsvOES | glDrawTexxvOES (a: usize) => vertices(4, 1);
    glEvalMesh1 (mode: u32, a: u32, b: u32) => (Draw, UNSIZED);
    glEvalMesh2 (mode: u32, a: u32, b: u32, c: u32, d: u32) => (Draw, UNSIZED);
    glDrawPixels (width: u32, height: u32, a: u32, b: u32, c: usize) => vertices(width, height);
    glBitmap (width: u32, height: u32, a: f32, b: f32, c: f32, d: f32, e: usize) => vertices(width, height);

    glDrawMeshTasksEXT (x: u32, y: u32, z: u32) => (Mesh, volume(x, y, z));
    glDrawMeshTasksNV (first: u32, count: u32) => (Mesh, volume(count, 1, 1));
    glDrawMeshTasksIndirectEXT | glDrawMeshTasksIndirectNV (a: usize) => (Mesh, Size::Draws(1));
    glMultiDrawMeshTasksIndirectEXT | glMultiDrawMeshTasksIndirectNV (a: usize, draws: u32, c: u32)
        => (Mesh, Size::Draws(draws));
    glMultiDrawMeshTasksIndirectCountEXT | glMultiDrawMeshTasksIndirectCountNV
        (a: usize, b: usize, c: u32, d: u32) => (Mesh, UNSIZED);

    glDispatchCompute (x: u32, y: u32, z: u32) => (Dispatch, volume(x, y, z));
    glDispatchComputeGroupSizeARB (x: u32, y: u32, z: u32, a: u32, b: u32, c: u32)
        => (Dispatch, volume(x, y, z));
    glDispatchComputeIndirect (a: usize) => (Dispatch, UNSIZED);
}

hook_table! { FIXED, catching, |call|
    glClear (mask: u32) => clear(call, mask & COLOR_BUFFER_BIT != 0);
    glClearBufferfv | glClearBufferiv | glClearBufferuiv (buffer: u32, b: u32, c: usize) => clear(call, buffer == COLOR);
    glClearBufferfi (a: u32, b: u32, c: f32, d: u32) => clear(call, false);
    glClearNamedFramebufferfv | glClearNamedFramebufferiv | glClearNamedFramebufferuiv
        (a: u32, b: u32, c: u32, d: usize) => fixed(call, Clear, UNSIZED);
    glClearNamedFramebufferfi (a: u32, b: u32, c: u32, d: f32, e: u32) => fixed(call, Clear, UNSIZED);
    glClearBufferData | glClearNamedBufferData | glClearNamedBufferDataEXT | glClearTexImage
        | glClearTexImageEXT (a: u32, b: u32, c: u32, d: u32, e: usize) => fixed(call, Clear, UNSIZED);
    glClearBufferSubData | glClearNamedBufferSubData | glClearNamedBufferSubDataEXT
        (a: u32, b: u32, c: usize, size: usize, d: u32, e: u32, f: usize) => fixed(call, Clear, bytes(size));
    glClearTexSubImage | glClearTexSubImageEXT
        (a: u32, b: u32, c: u32, d: u32, e: u32, x: u32, y: u32, z: u32, f: u32, g: u32, h: usize)
        => fixed(call, Clear, volume(x, y, z));

    glBlitFramebuffer | glBlitFramebufferEXT | glBlitFramebufferANGLE | glBlitFramebufferNV
        (a: u32, b: u32, c: u32, d: u32, x0: i32, y0: i32, x1: i32, y1: i32, e: u32, f: u32)
        => fixed(call, Copy, area([x0, y0, x1, y1]));
    glBlitNamedFramebuffer
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, x0: i32, y0: i32, x1: i32, y1: i32, g: u32, h: u32)
        => fixed(call, Copy, area([x0, y0, x1, y1]));
    glCopyBufferSubData | glCopyBufferSubDataNV | glCopyNamedBufferSubData | glNamedCopyBufferSubDataEXT
        (a: u32, b: u32, c: usize, d: usize, size: usize) => fixed(call, Copy, bytes(size));
    glCopyImageSubData | glCopyImageSubDataEXT | glCopyImageSubDataOES | glCopyImageSubDataNV
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, g: u32, h: u32, i: u32, j: u32, k: u32, l: u32,
         x: u32, y: u32, z: u32) => fixed(call, Copy, volume(x, y, z));
    glCopyPixels (a: u32, b: u32, x: u32, y: u32, c: u32) => fixed(call, Copy, volume(x, y, 1));
    glCopyTexImage1D | glCopyTexImage1DEXT (a: u32, b: u32, c: u32, d: u32, e: u32, x: u32, f: u32)
        => fixed(call, Copy, volume(x, 1, 1));
    glCopyTextureImage1DEXT | glCopyMultiTexImage1DEXT
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, x: u32, g: u32) => fixed(call, Copy, volume(x, 1, 1));
    glCopyTexImage2D | glCopyTexImage2DEXT (a: u32, b: u32, c: u32, d: u32, e: u32, x: u32, y: u32, f: u32)
        => fixed(call, Copy, volume(x, y, 1));
    glCopyTextureImage2DEXT | glCopyMultiTexImage2DEXT
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, x: u32, y: u32, g: u32)
        => fixed(call, Copy, volume(x, y, 1));
    glCopyTexSubImage1D | glCopyTexSubImage1DEXT | glCopyTextureSubImage1D
        (a: u32, b: u32, c: u32, d: u32, e: u32, x: u32) => fixed(call, Copy, volume(x, 1, 1));
    glCopyTextureSubImage1DEXT | glCopyMultiTexSubImage1DEXT
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, x: u32) => fixed(call, Copy, volume(x, 1, 1));
    glCopyTexSubImage2D | glCopyTexSubImage2DEXT | glCopyTextureSubImage2D
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, x: u32, y: u32) => fixed(call, Copy, volume(x, y, 1));
    glCopyTexSubImage3D | glCopyTexSubImage3DEXT | glCopyTexSubImage3DOES | glCopyTextureSubImage3D
        | glCopyTextureSubImage2DEXT | glCopyMultiTexSubImage2DEXT
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, g: u32, x: u32, y: u32)
        => fixed(call, Copy, volume(x, y, 1));
    glCopyTextureSubImage3DEXT | glCopyMultiTexSubImage3DEXT
        (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, g: u32, h: u32, x: u32, y: u32)
        => fixed(call, Copy, volume(x, y, 1));

    glGenerateMipmap | glGenerateMipmapEXT | glGenerateMipmapOES | glGenerateTextureMipmap (a: u32)
        => fixed(call, Other, UNSIZED);
    glGenerateTextureMipmapEXT | glGenerateMultiTexMipmapEXT (a: u32, b: u32) => fixed(call, Other, UNSIZED);
    glAccum (a: u32, b: f32) => fixed(call, Other, UNSIZED);
}
