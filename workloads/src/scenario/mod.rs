//! Ways of using Vulkan that could trip a profiler. Each checks what the GPU computed, and prints
//! the same text on every run.

mod arguments;
mod bindings;
mod commands;
mod devices;
mod frames;
mod labels;
mod lines;
mod meshes;
mod painter;
mod passes;
mod pipelines;
mod processes;
mod queries;
mod rare_commands;
mod rays;
mod reuse;
mod script;
mod secondaries;
mod sizes;
mod submits;
mod tally;
mod transfers;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use self::painter::Painter;
pub use self::processes::fork;
use self::tally::Tally;
use crate::vulkan::*;

/// How many times [`run_both_ways`] runs its commands.
const RUNS: u32 = 10;

#[derive(Args)]
pub struct Options {
    name: Name,
    /// For `script`
    words: Vec<String>,
    /// Make `stuck` abort 300 ms after it prints "ready"
    #[arg(long)]
    abort: bool,
}

macro_rules! scenarios {
    ($options:ident; $($name:ident => $run:expr,)*) => {
        #[derive(Clone, Copy, ValueEnum)]
        enum Name { $($name,)* }

        pub fn run($options: &Options) -> Result<()> {
            match $options.name { $(Name::$name => $run,)* }
        }
    };
}

scenarios! {
    options;
    Draws => commands::draws(),
    MultiDraw => commands::multi_draw(),
    Mesh => commands::mesh(),
    Dispatches => commands::dispatches(),
    MeshExt => meshes::every_draw(false),
    MeshNv => meshes::every_draw(true),
    LightAndHeavy => meshes::light_and_heavy(),
    DrawIndex => rare_commands::draw_index(),
    ByteCount => rare_commands::byte_count(),
    FiveStages => rare_commands::five_stages(),
    HugeAndSkipped => rare_commands::huge_and_skipped(),
    Generated => rare_commands::generated(),
    Rays => rays::run(false),
    IndirectRays => rays::run(true),
    Script => script::run(&options.words),
    Transfers => transfers::run(),
    Resubmit => reuse::resubmit(),
    RerecordThenResubmit => reuse::rerecord_then_resubmit(),
    Recycled => reuse::recycled(),
    Simultaneous => reuse::simultaneous(),
    ManyCommands => reuse::many_commands(),
    Replayed => lines::replayed(5, 50),
    ReplayedHuge => lines::replayed(2000, 2),
    Secondaries => secondaries::outside_passes(),
    SecondariesInPasses => secondaries::in_passes(),
    TwoFramebuffers => secondaries::two_framebuffers(),
    IgnoredInheritance => secondaries::ignored_inheritance(),
    Subpasses => passes::subpasses(),
    Suspended => passes::suspended(),
    SuspendedThenMore => passes::suspended_then_more(),
    SuspendedOften => passes::suspended_often(),
    Multiview => passes::multiview(),
    Submit2 => submits::submit2(),
    SubmitChain => submits::submit_chain(),
    LateSignal => submits::late_signal(),
    ScratchArguments => arguments::scratch(),
    DestroyedLayout => arguments::destroyed_layout(),
    PushDescriptors => arguments::push_descriptors(),
    BindingSets => bindings::sets(),
    BindingPushes => bindings::pushes(),
    BindingSecondForms => bindings::second_forms(),
    BindingSwapchain => bindings::swapchain(),
    BindingUnseen => bindings::unseen(),
    OwnQueries => queries::run(),
    UnevenSizes => sizes::uneven(),
    Once => sizes::once(),
    Labels => labels::paths(),
    UniqueLabels => labels::unique(),
    UnclosedQueueLabel => labels::unclosed_on_queue(),
    LateNames => labels::late_names(),
    InlineCode => pipelines::inline_code(),
    Specialised => pipelines::specialised(),
    Libraries => pipelines::libraries(),
    ShaderObjects => pipelines::shader_objects(),
    ModuleIdentifier => pipelines::module_identifier(),
    PipelineBinary => pipelines::binary(),
    Statistics => pipelines::statistics(),
    FileSizeLimit => pipelines::file_size_limit(),
    Threads => devices::threads(),
    Queues => devices::queues(),
    TwoInstances => devices::two_instances(),
    ReadOnlyChain => devices::read_only_chain(),
    FirstVersion => devices::first_version(),
    UnknownFunctions => devices::unknown_functions(),
    Frames => frames::frames(),
    HostCalls => frames::host_calls(),
    SpawnedChild => processes::spawned_child(),
    ForkedChild => processes::forked_child(),
    ForkedChildren => processes::forked_children(),
    ForkedExit => processes::forked_exit(),
    ForkedWorker => processes::forked_worker(),
    Spike => submits::spike(),
    NoCleanup => processes::no_cleanup(),
    Stuck => processes::stuck(options.abort),
    Endless => processes::endless(),
}

/// Runs commands once from a one-time buffer, and then many times from a reusable one: a
/// profiler must treat the two differently.
fn run_both_ways(gpu: &Gpu, commands: impl Fn(Cmd)) -> Result<()> {
    submit_both_ways(|usage| gpu.record(usage, &commands), |&cmd| gpu.run(&[cmd]))
}

fn submit_both_ways<T>(
    record: impl Fn(Usage) -> Result<T>,
    mut submit: impl FnMut(&T) -> Result<()>,
) -> Result<()> {
    submit(&record(ONE_TIME)?)?;
    let reusable = record(REUSABLE)?;
    (1..RUNS).try_for_each(|_| submit(&reusable))
}

fn check(what: &str, found: &[u32], expected: &[u32]) -> Result<()> {
    ensure!(found == expected, "the GPU gave {found:?} for {what}, not {expected:?}");
    println!("{what} {found:?}");
    Ok(())
}
