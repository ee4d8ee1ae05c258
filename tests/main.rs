//! All end-to-end tests, as one binary that also runs from the GPU bundle.

mod capture;
mod compare;
mod drivers;
mod gl;
mod handmade;
mod install;
mod library;
mod manual;
mod measure;
mod opencl;
mod perfetto;
mod processes;
mod programs;
mod script;
mod sql;
mod stacks;
mod streams;
mod stress;
mod top;
mod view;
mod vulkan;
mod windows;

/// Makes a test of each function that takes an API, under the name of each API that it suits.
macro_rules! stream_tests {
    (both: $both:tt cuda: $cuda:tt hip: $hip:tt) => {
        stream_tests!(@api cuda $both $cuda);
        stream_tests!(@api hip $both $hip);
    };
    (@api $api:ident $({ $($file:ident: $($test:ident),+;)* })+) => {
        mod $api {
            $($($(#[test]
            fn $test() {
                crate::streams::$file::$test(stringify!($api));
            })+)*)+
        }
    };
}

stream_tests! {
    both: {
        commands:
            every_kind_of_launch_is_counted_and_timed,
            every_lookup_gives_the_hooks,
            copies_and_fills_have_exact_bytes,
            each_thread_and_stream_is_counted,
            each_device_is_counted,
            times_leave_out_the_markers_and_the_host,
            kernels_have_their_names_and_shapes,
            host_time_explains_an_idle_gpu;
        gates:
            queries_and_events_answer_as_in_a_bare_run,
            failed_calls_keep_their_errors_and_are_not_counted,
            lazy_loading_neither_hangs_nor_is_timed,
            blocking_launches_do_not_hang,
            pageable_copies_do_not_hang,
            a_full_queue_does_not_hang,
            a_thread_held_in_a_launch_gives_no_sample,
            kernels_that_wait_for_each_other_finish;
        graphs:
            capture_is_not_disturbed,
            each_node_of_a_graph_is_counted_and_timed,
            a_graph_for_each_batch_size_is_timed,
            launches_of_a_graph_on_two_streams_stay_in_order,
            every_kind_of_update_is_followed,
            a_graph_changed_before_every_launch_stays_right,
            child_graphs_and_event_nodes_are_followed,
            a_graph_that_cannot_be_cloned_is_timed_whole,
            launches_of_a_graph_by_one_thread_after_another_stay_in_order,
            the_end_of_another_stream_does_not_keep_a_graph_from_being_timed,
            timing_goes_on_after_a_capture_that_failed,
            destroyed_graphs_leave_nothing_behind;
        lifetimes:
            work_survives_the_end_of_its_context,
            a_reused_handle_gets_its_new_name,
            forked_workers_lose_nothing,
            exec_loses_nothing,
            threads_that_launch_as_they_exit_leave_no_memory_behind,
            an_abort_that_is_raised_again_leaves_a_trace,
            a_program_with_no_work_gets_no_thread_and_no_file;
        linking:
            linked_symbols_are_hooked,
            a_program_with_address_sanitizer_is_recorded,
            a_plugin_that_brings_the_driver_is_hooked,
            a_second_interposer_still_finds_the_next,
            what_is_absent_stays_null;
        ranges:
            ranges_become_label_paths,
            a_range_or_a_mark_can_end_frames,
            any_mix_of_threads_labels_streams_and_frames_is_counted_exactly,
            a_fork_while_ranges_are_named_does_not_hang,
            a_kernel_can_end_frames,
            a_kernel_in_a_graph_can_end_frames;
    }
    cuda: {
        commands: command_mode_says_where_its_times_come_from;
        gates: dependent_launches_keep_their_order;
        graphs: a_conditional_node_is_reported_as_uncounted;
        lifetimes: a_context_may_take_the_handle_of_one_that_is_just_ending;
        counters:
            counters_are_exact_means_per_execution,
            profiling_stops_once_there_are_enough_counters,
            counters_are_weighted_by_how_often_arguments_recur,
            counters_of_work_that_keeps_changing_are_marked,
            too_few_launches_leave_counters_incomplete,
            reruns_complete_the_counters,
            reruns_go_past_the_counters_pass_that_has_instructions,
            refused_counters_leave_times_and_a_remedy,
            only_the_chosen_kernels_get_counters,
            launches_with_counters_are_not_timed,
            graphs_have_no_counters_and_spoil_none,
            counters_give_each_kernel_a_verdict,
            a_cuda_session_counts_each_samples_invocations;
        cupti:
            cupti_times_every_kernel_with_no_markers,
            cupti_loses_nothing_in_forked_workers,
            bad_and_dropped_cupti_records_are_counted,
            a_cupti_record_with_no_call_is_kept,
            a_buffer_that_cupti_holds_at_exit_is_not_freed,
            the_programs_cupti_comes_before_the_systems,
            a_cupti_that_another_tool_holds_leaves_event_pairs,
            a_program_that_wants_cupti_gets_it,
            a_cupti_that_does_not_start_leaves_event_pairs;
    }
    hip: {
        gates: a_kernel_is_timed_while_an_error_waits_to_be_fetched;
        lifetimes: an_api_that_is_not_asked_for_is_left_alone;
        vendors: real_runtimes_are_hooked_and_keep_their_errors;
    }
}
