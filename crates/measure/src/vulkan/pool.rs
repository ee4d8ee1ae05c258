//! Timestamp queries, handed out in blocks and reused.

use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};

use vulkanalia::vk::{self, Handle};

use super::buffer::Buffer;
use super::{Gpu, Readback, Readout, checked};
use crate::sync::Mutex;

/// Enough for three markers under the widest multiview.
pub(super) const QUERIES_PER_BLOCK: u32 = 128;
const BLOCKS_PER_SLAB: u32 = 32;
const QUERIES_PER_SLAB: u32 = QUERIES_PER_BLOCK * BLOCKS_PER_SLAB;

/// Four million queries. Each slab is one allocation, and drivers may allow only 4096.
const MAX_SLABS: usize = 1024;

pub(super) const RESULT_BYTES: u64 = size_of::<u64>() as u64;

/// One query pool, and for [`Readout::Copied`] the mapped buffer that its results are copied to.
#[derive(Clone, Copy, Default)]
pub(super) struct Slab {
    pub queries: vk::QueryPool,
    pub results: Buffer,
    mapped_address: usize,
}

/// A slab's queries from `first` on. They return to the pool when the last user lets go.
pub(super) struct Block {
    pub pool: Arc<MarkerPool>,
    pub slab: Slab,
    pub first: u32,
    /// The execution that wrote these queries last.
    pub reader: Mutex<Weak<Readback>>,
}

impl Block {
    /// The halves of the copied results of `count` queries of the slab, from `query` on. A GPU
    /// may write them one at a time.
    ///
    /// # Safety
    /// The readout must be [`Readout::Copied`], the queries this block's, and the pool alive.
    pub unsafe fn result_words(&self, query: u32, count: u32) -> &[[AtomicU32; 2]] {
        let words = ptr::with_exposed_provenance::<[AtomicU32; 2]>(self.slab.mapped_address);
        // SAFETY: the mapping covers every query of the slab.
        unsafe { std::slice::from_raw_parts(words.add(query as usize), count as usize) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.pool.free.lock().push((self.slab, self.first));
    }
}

/// The queries for one queue family of a device.
pub struct MarkerPool {
    pub(super) gpu: Arc<Gpu>,
    pub(super) readout: Readout,
    slabs: Mutex<Vec<Slab>>,
    free: Mutex<Vec<(Slab, u32)>>,
}

impl MarkerPool {
    /// # Safety
    /// The device must outlive every use of the pool, of its markers and of their readbacks. For
    /// [`Readout::Host`] it must have `hostQueryReset` enabled.
    pub unsafe fn new(gpu: Arc<Gpu>, readout: Readout) -> Arc<Self> {
        Arc::new(Self { gpu, readout, slabs: Mutex::default(), free: Mutex::default() })
    }

    pub fn readout(&self) -> Readout {
        self.readout
    }

    pub(super) fn take_block(self: &Arc<Self>) -> Result<Arc<Block>, vk::Result> {
        let free = self.free.lock().pop();
        let (slab, first) = match free {
            Some(free) => free,
            None => (self.add_slab()?, 0),
        };
        Ok(Arc::new(Block { pool: self.clone(), slab, first, reader: Mutex::default() }))
    }

    /// Frees all of a new slab's blocks but the first.
    fn add_slab(&self) -> Result<Slab, vk::Result> {
        if self.slabs.lock().len() >= MAX_SLABS {
            return Err(vk::Result::ERROR_TOO_MANY_OBJECTS);
        }
        let mut slab = Slab::default();
        if let Err(error) = self.fill_slab(&mut slab) {
            self.destroy_slab(slab);
            return Err(error);
        }
        self.slabs.lock().push(slab);
        let blocks = (1..BLOCKS_PER_SLAB).map(|block| (slab, block * QUERIES_PER_BLOCK));
        self.free.lock().extend(blocks);
        Ok(slab)
    }

    fn fill_slab(&self, slab: &mut Slab) -> Result<(), vk::Result> {
        let Gpu { handle: device, ref commands, .. } = *self.gpu;
        let queries = vk::QueryPoolCreateInfo {
            query_type: vk::QueryType::TIMESTAMP,
            query_count: QUERIES_PER_SLAB,
            ..Default::default()
        };
        // SAFETY: the device is alive, by the contract of `new`.
        slab.queries = created(|out| unsafe {
            (commands.create_query_pool)(device, &queries, ptr::null(), out)
        })?;
        if self.readout == Readout::Host {
            return Ok(());
        }

        // Cached if possible, since the host polls it.
        let coherent =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let memory = [coherent | vk::MemoryPropertyFlags::HOST_CACHED, coherent];
        let (size, mut mapped) = (u64::from(QUERIES_PER_SLAB) * RESULT_BYTES, ptr::null_mut());
        // SAFETY: the device is alive, and the memory is mapped only once it exists.
        unsafe {
            slab.results.create(&self.gpu, size, vk::BufferUsageFlags::TRANSFER_DST, &memory)?;
            checked((commands.map_memory)(
                device,
                slab.results.memory,
                0,
                size,
                Default::default(),
                &mut mapped,
            ))?;
        }
        slab.mapped_address = mapped.expose_provenance();
        Ok(())
    }

    /// Frees the device's objects.
    ///
    /// # Safety
    /// No marker of this pool may be pending, and none may be used or read afterwards.
    pub unsafe fn destroy(&self) {
        self.free.lock().clear();
        let slabs = std::mem::take(&mut *self.slabs.lock());
        slabs.into_iter().for_each(|slab| self.destroy_slab(slab));
    }

    fn destroy_slab(&self, slab: Slab) {
        let Gpu { handle: device, ref commands, .. } = *self.gpu;
        // SAFETY: nothing uses these objects, and null handles are ignored.
        unsafe {
            (commands.destroy_query_pool)(device, slab.queries, ptr::null());
            slab.results.destroy(&self.gpu);
        }
    }
}

/// Runs a command that creates one object.
pub fn created<H: Handle>(create: impl FnOnce(&mut H) -> vk::Result) -> Result<H, vk::Result> {
    let mut handle = H::null();
    checked(create(&mut handle)).map(|()| handle)
}
