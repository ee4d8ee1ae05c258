//! A session, from choosing counters to reading them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gputime_measure::Error;
use gputime_measure::counters::{self, Definitions, Level, Value};
use gputime_measure::sync::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::{Counter, List};
use crate::errors::Outcome;
use crate::queue::Queue;
use crate::streams::pointer;

/// Collects counters for samples of work, over as many passes as they need.
///
/// `names` are counters or presets to enable. `definitions` are files or folders of derived ones,
/// beside those of GPUTIME_COUNTER_PATH. A `with` statement begins and ends it, or closes it at an
/// exception. It is used once, and only one runs on a device at a time.
#[pyclass(frozen, module = "gputime")]
pub struct Session {
    session: Mutex<Option<counters::Session>>,
    /// Its own and its lists'. The collector is not shown them, as it could free them too soon.
    streams: Py<PyList>,
}

type Stream<'py> = Option<Bound<'py, PyAny>>;

#[derive(FromPyObject)]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOrMany<T> {
    fn all(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

impl Session {
    /// Other threads run meanwhile, as a driver can be slow in any of these calls.
    fn with<T: Send>(
        &self,
        py: Python,
        call: impl FnOnce(&counters::Session) -> counters::Result<T> + Send,
    ) -> Outcome<T> {
        let closed = Error::InvalidValue("the session has been closed; make another");
        let session = self.session.lock().clone().ok_or(closed)?;
        Ok(py.detach(move || call(&session))?)
    }

    fn list(
        this: &Bound<Self>,
        begin: impl FnOnce(&counters::Session) -> counters::Result<counters::List> + Send,
    ) -> Outcome<List> {
        Ok(List { list: this.get().with(this.py(), begin)?, session: this.clone().unbind() })
    }
}

#[pymethods]
impl Session {
    #[new]
    #[pyo3(
        signature = (stream=None, names=OneOrMany::Many(Vec::new()), *, definitions=OneOrMany::Many(Vec::new())),
        text_signature = "(stream=None, names=(), *, definitions=())"
    )]
    fn new<'py>(
        py: Python<'py>,
        stream: Stream<'py>,
        names: OneOrMany<String>,
        definitions: OneOrMany<PathBuf>,
    ) -> Outcome<Self> {
        let Queue { queue, stream } = Queue::new(py, stream)?;
        let session = py.detach(|| {
            let mut all = Definitions::standard()?;
            definitions.all().iter().try_for_each(|path| all.add_path(path))?;
            let session = counters::Session::with_definitions(&queue, all)?;
            // A preset may have brought a name already.
            let enable = |name: &String| match session.enable(name) {
                Err(counters::Error::AlreadyEnabled(_)) => Ok(()),
                other => other,
            };
            names.all().iter().try_for_each(enable).map(|()| session)
        })?;
        Ok(Self {
            session: Mutex::new(Some(session)),
            streams: PyList::new(py, [stream])?.unbind(),
        })
    }

    /// Those that the device lists, skipped ones too.
    fn counters(&self, py: Python) -> Outcome<Vec<Counter>> {
        self.with(py, |it| Ok(it.catalog().list().iter().map(Counter::from).collect()))
    }

    /// A counter by its name, which the device may know without listing it.
    fn find(&self, py: Python, name: &str) -> Outcome<Counter> {
        self.with(py, |it| Ok(Counter::from(&it.catalog().find(name)?)))
    }

    /// Each preset, with those of its members that the device has.
    fn presets(&self, py: Python) -> Outcome<BTreeMap<String, Vec<String>>> {
        self.with(py, |it| {
            let members = |name: &str| Some((name.into(), it.catalog().preset(name)?));
            Ok(it.catalog().presets().filter_map(members).collect())
        })
    }

    /// Adds a counter, which may be a skipped one, or those members of a preset that are still off.
    fn enable(&self, py: Python, name: &str) -> Outcome {
        self.with(py, |it| it.enable(name))
    }

    /// Removes a counter, or the members of a preset.
    fn disable(&self, py: Python, name: &str) -> Outcome {
        self.with(py, |it| it.disable(name))
    }

    /// In the order of enabling. One that turns out to need a permission is marked as skipped once
    /// the session has begun.
    fn enabled(&self, py: Python) -> Outcome<Vec<Counter>> {
        self.with(py, |it| Ok(it.plan()?.counters().iter().map(Counter::from).collect()))
    }

    /// Makes room for this many samples in a pass, in place of 1,024, where the driver must be told.
    fn reserve(&self, py: Python, samples: u32) -> Outcome {
        self.with(py, |it| it.reserve(samples))
    }

    /// How often the work must be run.
    fn pass_count(&self, py: Python) -> Outcome<usize> {
        self.with(py, counters::Session::pass_count)
    }

    /// Fixes the counters. On Vulkan, call it before vkBeginCommandBuffer of any list.
    fn begin(&self, py: Python) -> Outcome {
        self.with(py, counters::Session::begin)
    }

    /// A list of the work that a stream of the device is given from now on. With no stream, it
    /// takes the session's. On Vulkan it can have only times.
    #[pyo3(signature = (pass_index, stream=None))]
    fn begin_list<'py>(
        this: &Bound<'py, Self>,
        pass_index: usize,
        stream: Stream<'py>,
    ) -> Outcome<List> {
        let Some(stream) = stream else { return Self::list(this, |it| it.begin_list(pass_index)) };
        this.get().streams.bind(this.py()).append(&stream)?;
        let other = Queue::new(this.py(), Some(stream))?.queue;
        Self::list(this, |it| it.begin_list_on(pass_index, &other))
    }

    /// A list of what is recorded into a VkCommandBuffer from now on. The buffer must be recording
    /// until the list has been ended, and may run once, on the session's queue, before the session
    /// ends. Its samples must keep Vulkan's rules for queries.
    #[pyo3(signature = (pass_index, command_buffer, *, secondary=false))]
    fn begin_list_in(
        this: &Bound<Self>,
        pass_index: usize,
        command_buffer: usize,
        secondary: bool,
    ) -> Outcome<List> {
        let level = if secondary { Level::Secondary } else { Level::Primary };
        // SAFETY: the caller vouches for the handle.
        Self::list(this, |it| unsafe {
            it.begin_list_in(pass_index, pointer(command_buffer), level)
        })
    }

    /// The counterPassIndex of the VkPerformanceQuerySubmitInfoKHR that each submission of this
    /// pass must have. None if it needs none.
    fn driver_pass(&self, py: Python, pass_index: usize) -> Outcome<Option<u32>> {
        self.with(py, |it| it.driver_pass(pass_index))
    }

    /// Whether the GPU has run a pass's lists, all of which must have been ended and submitted.
    fn is_pass_complete(&self, py: Python, pass_index: usize) -> Outcome<bool> {
        self.with(py, |it| it.is_pass_complete(pass_index))
    }

    /// Call it once every pass has been submitted. It does not wait for the GPU.
    fn end(&self, py: Python) -> Outcome {
        self.with(py, counters::Session::end)
    }

    /// Whether every sample can be read without waiting.
    fn is_ready(&self, py: Python) -> Outcome<bool> {
        self.with(py, counters::Session::is_ready)
    }

    /// The samples that can be read, in ascending order.
    fn sample_ids(&self, py: Python) -> Outcome<Vec<u32>> {
        self.with(py, counters::Session::sample_ids)
    }

    /// A sample's values by name, in the order of enabling. One that could not be measured is None.
    /// After 5 s it raises TimeoutError, and can be tried again.
    fn read<'py>(&self, py: Python<'py>, id: u32) -> Outcome<Bound<'py, PyDict>> {
        let (values, plan) = self.with(py, |it| Ok((it.read(id)?, it.plan()?)))?;
        let named = PyDict::new(py);
        for (entry, value) in plan.counters().iter().zip(values) {
            match value {
                Some(Value::U64(whole)) => named.set_item(&entry.counter.name, whole)?,
                other => named.set_item(&entry.counter.name, other.map(Value::as_f64))?,
            }
        }
        Ok(named)
    }

    /// Frees the device and the values now, at whatever stage it is. It waits up to 2 s for its work.
    fn close(&self, py: Python) {
        let session = self.session.lock().take();
        py.detach(|| drop(session));
    }

    fn __enter__(this: PyRef<Self>) -> Outcome<PyRef<Self>> {
        this.begin(this.py()).map(|()| this)
    }

    #[pyo3(signature = (kind, _error, _traceback, /))]
    fn __exit__(
        &self,
        kind: &Bound<PyAny>,
        _error: &Bound<PyAny>,
        _traceback: &Bound<PyAny>,
    ) -> Outcome {
        let end = |it: &counters::Session| match it.end() {
            Err(counters::Error::SessionAlreadyEnded) => Ok(()),
            ended => ended,
        };
        let ended = kind.is_none().then(|| self.with(kind.py(), end));
        // A traceback would otherwise keep it running, and no other session could begin.
        if !matches!(ended, Some(Ok(()))) {
            self.close(kind.py());
        }
        ended.unwrap_or(Ok(()))
    }
}

/// It can wait for the GPU, so other threads must run.
impl Drop for Session {
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}
