//! The shared object that runs inside the profiled program.
//!
//! The hooks of Vulkan and OpenGL hand the session each submission, and those of CUDA, HIP and
//! OpenCL keep a log for each thread. One [`sampler`] decides what they time, and one collector
//! thread writes the trace.

mod arguments;
mod bindings;
mod capture;
mod catalog;
mod collector;
mod counters;
mod dump;
mod exits;
mod frames;
mod gl;
mod handle_map;
mod inbox;
mod options;
mod os;
mod per_session;
mod preload;
mod rows;
pub mod sampler;
mod scopes;
mod session;
mod stacks;
mod stream;
mod submission;
mod tally;
mod vulkan;
mod work;

/// To check against the headers.
pub use stacks::python::layout as python_layout;

/// The name and argument sizes of each preloaded hook, to check against the headers.
pub fn hook_signatures() -> impl Iterator<Item = (&'static str, &'static [usize])> {
    let hooks = preload::WATCHED.iter().flat_map(|(library, _)| library.possible_hooks());
    hooks.filter_map(|hook| Some((hook.name, hook.argument_sizes?)))
}
