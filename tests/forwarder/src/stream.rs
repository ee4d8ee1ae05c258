//! Streams, events and capture.

use gputime_driver_abi::cuda::PER_THREAD_STREAM;

use crate::*;

/// What a stream means to an entry point whose name ends in `_spt`.
pub fn per_thread(stream: Handle) -> Handle {
    if stream == 0 { PER_THREAD_STREAM } else { stream }
}

exports! {
    fn hipStreamCreateWithFlags(stream: usize, flags: u32) = cuStreamCreate;
    fn hipStreamDestroy(stream: Handle) = cuStreamDestroy_v2;
    fn hipStreamQuery(stream: Handle) = cuStreamQuery;
    fn hipStreamSynchronize(stream: Handle) = cuStreamSynchronize;
    fn hipStreamSynchronize_spt(stream: Handle) = cuStreamSynchronize_ptsz;
    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) = cuStreamWaitEvent;
    fn hipStreamBeginCapture(stream: Handle, mode: u32) = cuStreamBeginCapture_v2;
    fn hipStreamEndCapture(stream: Handle, graph: usize) = cuStreamEndCapture;
    fn hipStreamIsCapturing(stream: Handle, status: usize) = cuStreamIsCapturing;
    fn hipStreamGetCaptureInfo_v2(stream: Handle, status: usize, id: usize, graph: usize, ends: usize, count: usize)
        = cuStreamGetCaptureInfo_v2;
    fn hipThreadExchangeStreamCaptureMode(mode: usize) = cuThreadExchangeStreamCaptureMode;
    fn hipEventCreateWithFlags(event: usize, flags: u32) = cuEventCreate;
    fn hipEventDestroy(event: Handle) = cuEventDestroy_v2;
    fn hipEventRecord(event: Handle, stream: Handle) = cuEventRecord;
    fn hipEventQuery(event: Handle) = cuEventQuery;
    fn hipEventSynchronize(event: Handle) = cuEventSynchronize;
    fn hipEventElapsedTime(milliseconds: usize, start: Handle, end: Handle) = cuEventElapsedTime;
    fn hipStreamWaitValue32(stream: Handle, word: usize, value: u32, flags: u32, mask: u32) {
        if mask != u32::MAX {
            return Err(INVALID_VALUE);
        }
        cuda!(cuStreamWaitValue32_v2(stream, word, value, flags))
    }
    fn hipStreamGetDevice(stream: Handle, device: usize) {
        let mut context = 0_usize;
        cuda!(cuStreamGetCtx(stream, &mut context))?;
        cuda!(cuCtxPushCurrent_v2(context))?;
        cuda!(cuCtxGetDevice(device)).and(cuda!(cuCtxPopCurrent_v2(&mut context)))
    }
}
