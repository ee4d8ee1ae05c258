//! Commands that do no work but give it structure: barriers and labels.

use super::bytes_of;
use super::command::observe;

observe! {
    PipelineBarrier | PipelineBarrier2 | WaitEvents | WaitEvents2 => |recorder, _, forward| {
        recorder.tally.fence();
        forward();
    };
    BeginDebugUtilsLabelEXT => |recorder, it, forward| {
        recorder.tally.push_label(bytes_of((*it.label_info).label_name));
        forward();
    };
    DebugMarkerBeginEXT => |recorder, it, forward| {
        recorder.tally.push_label(bytes_of((*it.marker_info).marker_name));
        forward();
    };
    EndDebugUtilsLabelEXT | DebugMarkerEndEXT => |recorder, _, forward| {
        recorder.tally.pop_label();
        forward();
    };
}
