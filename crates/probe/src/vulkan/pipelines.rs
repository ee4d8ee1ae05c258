//! Pipelines, and the program that each stands for.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use gputime_measure::sync::Mutex;
use gputime_trace::HostCall;
use rustc_hash::FxHashMap;
use vulkanalia::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts, Handle};
use xxhash_rust::xxh3::xxh3_64;

use super::device::Device;
use super::{array, in_chain};
use crate::catalog::{Identity, Program};
use crate::handle_map::Objects;
use crate::session::Session;

struct Pipeline {
    /// Null until it is first bound: most pipelines of a large program never are.
    program: AtomicPtr<Program>,
    identity: Mutex<Identity>,
    session: &'static Session,
}

impl Pipeline {
    #[inline]
    fn program(&self) -> Option<&'static Program> {
        // SAFETY: programs are leaked.
        unsafe { self.program.load(Acquire).as_ref() }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.program().into_iter().for_each(|program| self.session.catalog.release(program));
    }
}

#[derive(Default)]
pub struct Pipelines {
    live: Objects<Pipeline>,
    /// Pipelines about which we could learn nothing are numbered.
    opaque_count: AtomicU64,
    /// Pipelines that a deferred operation will write to this address.
    deferred: Mutex<FxHashMap<vk::DeferredOperationKHR, (usize, Vec<Identity>)>>,
}

impl Pipelines {
    /// # Safety
    /// The pipeline must be alive.
    #[inline]
    pub unsafe fn known_program(&self, handle: vk::Pipeline) -> Option<&'static Program> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.live.get(handle.as_raw()) }?.program()
    }

    /// # Safety
    /// The pipeline must be alive.
    pub unsafe fn program(&self, device: &Device, handle: vk::Pipeline) -> &'static Program {
        // SAFETY: the caller's contract is the same.
        let Some(pipeline) = (unsafe { self.live.get(handle.as_raw()) }) else {
            return device.modules.program_of(device, &[]);
        };
        pipeline.program().unwrap_or_else(|| {
            let identity = pipeline.identity.lock();
            let program =
                pipeline.program().unwrap_or_else(|| pipeline.session.catalog.acquire(&identity));
            pipeline.program.store(ptr::from_ref(program).cast_mut(), Release);
            program
        })
    }

    /// # Safety
    /// The pipeline must be alive.
    pub unsafe fn name(&self, handle: u64, name: Option<String>) {
        // SAFETY: the caller's contract is the same.
        let Some(pipeline) = (unsafe { self.live.get(handle) }) else { return };
        let mut identity = pipeline.identity.lock();
        if identity.name != name {
            identity.name.clone_from(&name);
            if let Some(old) =
                pipeline.program().filter(|program| !pipeline.session.rename(program, name))
            {
                pipeline.program.store(ptr::null_mut(), Release);
                pipeline.session.catalog.release(old);
            }
        }
    }

    /// From its stages and libraries, else from the keys of its binaries, else from its number.
    unsafe fn describe(
        &self,
        device: &Device,
        next: *const c_void,
        stages: &[vk::PipelineShaderStageCreateInfo],
        libraries: Option<&vk::PipelineLibraryCreateInfoKHR>,
    ) -> Identity {
        // SAFETY: the caller vouches for the create info and the objects that it names.
        unsafe {
            let libraries =
                libraries.map_or(&[][..], |all| array(all.libraries, all.library_count));
            let libraries = libraries.iter().filter_map(|library| self.live.get(library.as_raw()));
            let libraries = libraries.map(|library| library.identity.lock().clone());
            let parts =
                stages.iter().filter_map(|stage| device.modules.describe(stage)).chain(libraries);
            let mut identity = parts.fold(Identity::default(), Identity::link);
            if identity.hash == 0 {
                let binaries = in_chain::<vk::PipelineBinaryInfoKHR>(next);
                let binaries =
                    binaries.map_or(&[][..], |all| array(all.pipeline_binaries, all.binary_count));
                identity.hash =
                    binaries.iter().map(|&one| binary_hash(device, one)).fold(0, u64::wrapping_add);
            }
            if identity.hash == 0 && !stages.is_empty() {
                identity.hash = xxh3_64(&self.opaque_count.fetch_add(1, Relaxed).to_le_bytes());
            }
            identity
        }
    }

    /// # Safety
    /// `handles` must hold one pipeline or null handle per identity.
    unsafe fn add(&self, device: &Device, handles: *const vk::Pipeline, identities: Vec<Identity>) {
        // SAFETY: the caller's contract is the same.
        let handles = unsafe { array(handles, identities.len() as u32) };
        for (handle, identity) in handles.iter().zip(identities) {
            let (program, session) = (AtomicPtr::default(), device.session);
            self.live.insert(
                handle.as_raw(),
                Pipeline { program, identity: Mutex::new(identity), session },
            );
        }
    }

    /// Times the compile, and adds its pipelines. Those that failed are null.
    unsafe fn create<Info>(
        &self,
        device: &Device,
        (infos, count, handles): (*const Info, u32, *mut vk::Pipeline),
        describe: impl Fn(&Info) -> Identity,
        compile: impl FnOnce() -> vk::Result,
        operation: vk::DeferredOperationKHR,
    ) -> vk::Result {
        // SAFETY: the caller vouches for the arrays.
        let identities =
            device.session.guard(|| unsafe { array(infos, count) }.iter().map(describe).collect());
        let identities = identities.unwrap_or_default();
        let result = device.session.time_host(HostCall::Compile, compile);
        if result == vk::Result::OPERATION_DEFERRED_KHR {
            self.deferred.lock().insert(operation, (handles.expose_provenance(), identities));
        } else {
            // SAFETY: as above.
            unsafe { self.add(device, handles, identities) };
        }
        result
    }

    unsafe fn complete(&self, device: &Device, operation: vk::DeferredOperationKHR) {
        let deferred = self.deferred.lock().remove(&operation);
        if let Some((handles, identities)) = deferred {
            // SAFETY: the array must stay valid until the program has seen the operation end.
            unsafe { self.add(device, ptr::with_exposed_provenance(handles), identities) };
        }
    }
}

unsafe fn binary_hash(device: &Device, pipeline_binary: vk::PipelineBinaryKHR) -> u64 {
    let info = vk::PipelineBinaryDataInfoKHR { pipeline_binary, ..Default::default() };
    let (mut key, mut size) = (vk::PipelineBinaryKeyKHR::default(), 0);
    let get = device.commands().get_pipeline_binary_data_khr;
    // SAFETY: the binary is alive, and without a buffer only its key and size are written.
    match unsafe { get(device.gpu.handle, &info, &mut key, &mut size, ptr::null_mut()) } {
        vk::Result::SUCCESS => xxh3_64(key.key.get(..key.key_size as usize).unwrap_or_default()),
        _ => 0,
    }
}

/// The stages of a graphics pipeline. Those of a library without shaders may point anywhere.
unsafe fn graphics_stages(
    info: &vk::GraphicsPipelineCreateInfo,
) -> &[vk::PipelineShaderStageCreateInfo] {
    // SAFETY: the caller vouches for the create info.
    unsafe {
        let is_library = match in_chain::<vk::PipelineCreateFlags2CreateInfo>(info.next) {
            Some(wide) => wide.flags.contains(vk::PipelineCreateFlags2::LIBRARY_KHR),
            None => info.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR),
        };
        let links = in_chain::<vk::PipelineLibraryCreateInfoKHR>(info.next)
            .is_some_and(|all| all.library_count > 0);
        let has_shaders = match in_chain::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.next) {
            Some(parts) => {
                parts.flags.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER)
            }
            None => !is_library && !links,
        };
        if has_shaders { array(info.stages, info.stage_count) } else { &[] }
    }
}

device_hooks! {
    vkCreateGraphicsPipelines(
        device,
        handle: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: *const vk::AllocationCallbacks,
        out: *mut vk::Pipeline,
    ) -> vk::Result {
        let (pipelines, create) = (&device.pipelines, device.commands().create_graphics_pipelines);
        pipelines.create(
            device,
            (infos, count, out),
            |info| pipelines.describe(device, info.next, graphics_stages(info), in_chain(info.next)),
            || create(handle, cache, count, infos, allocator, out),
            Handle::null(),
        )
    }

    vkCreateComputePipelines(
        device,
        handle: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        allocator: *const vk::AllocationCallbacks,
        out: *mut vk::Pipeline,
    ) -> vk::Result {
        let (pipelines, create) = (&device.pipelines, device.commands().create_compute_pipelines);
        pipelines.create(
            device,
            (infos, count, out),
            |info| pipelines.describe(device, info.next, &[info.stage], None),
            || create(handle, cache, count, infos, allocator, out),
            Handle::null(),
        )
    }

    vkCreateRayTracingPipelinesKHR(
        device,
        handle: vk::Device,
        operation: vk::DeferredOperationKHR,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoKHR,
        allocator: *const vk::AllocationCallbacks,
        out: *mut vk::Pipeline,
    ) -> vk::Result {
        let pipelines = &device.pipelines;
        let create = device.commands().create_ray_tracing_pipelines_khr;
        pipelines.create(
            device,
            (infos, count, out),
            |info| {
                let stages = array(info.stages, info.stage_count);
                pipelines.describe(device, info.next, stages, info.library_info.as_ref())
            },
            || create(handle, operation, cache, count, infos, allocator, out),
            operation,
        )
    }

    vkCreateRayTracingPipelinesNV(
        device,
        handle: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoNV,
        allocator: *const vk::AllocationCallbacks,
        out: *mut vk::Pipeline,
    ) -> vk::Result {
        let pipelines = &device.pipelines;
        let create = device.commands().create_ray_tracing_pipelines_nv;
        pipelines.create(
            device,
            (infos, count, out),
            |info| pipelines.describe(device, info.next, array(info.stages, info.stage_count), None),
            || create(handle, cache, count, infos, allocator, out),
            Handle::null(),
        )
    }

    vkDeferredOperationJoinKHR(
        device,
        handle: vk::Device,
        operation: vk::DeferredOperationKHR,
    ) -> vk::Result {
        let join = || (device.commands().deferred_operation_join_khr)(handle, operation);
        let result = device.session.time_host(HostCall::Compile, join);
        if result == vk::Result::SUCCESS {
            device.pipelines.complete(device, operation);
        }
        result
    }

    vkGetDeferredOperationResultKHR(
        device,
        handle: vk::Device,
        operation: vk::DeferredOperationKHR,
    ) -> vk::Result {
        let result = (device.commands().get_deferred_operation_result_khr)(handle, operation);
        if result != vk::Result::NOT_READY {
            device.pipelines.complete(device, operation);
        }
        result
    }

    vkDestroyPipeline(
        device,
        handle: vk::Device,
        pipeline: vk::Pipeline,
        allocator: *const vk::AllocationCallbacks,
    ) {
        device.pipelines.live.remove(pipeline.as_raw());
        (device.commands().destroy_pipeline)(handle, pipeline, allocator);
    }
}
