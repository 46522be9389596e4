use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use pinna_sys as sys;

use crate::dispatcher::{Dispatcher, Lent, WakeHook};
use crate::model::ModelHandle;
use crate::options::{defaults, saturated, setters, switch};
use crate::strings::Strings;
use crate::{
    CueOptions, Device, Error, ErrorKind, Job, Model, ModelInfo, ModelOptions, Precision, Result, Segment, Word,
};

/// Where a model is. A path converts into this: that of a Hugging Face folder, a ggml file or a packed model.
pub struct ModelSource(Source);

enum Source {
    Path(PathBuf),
    Bytes(Arc<Cow<'static, [u8]>>),
}

impl ModelSource {
    /// Takes a packed model or a ggml file in memory, such as a `Vec<u8>` or the result of `include_bytes!`.
    pub fn bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        Self(Source::Bytes(Arc::new(bytes.into())))
    }

    fn lent(&self) -> Lent {
        match &self.0 {
            Source::Path(_) => None,
            Source::Bytes(bytes) => Some(Box::new(Arc::clone(bytes))),
        }
    }

    fn to_raw(&self, options: &ModelOptions, strings: &mut Strings) -> Result<sys::pinna_model_options> {
        let raw = options.to_raw(strings)?;
        Ok(match &self.0 {
            Source::Path(path) => sys::pinna_model_options { path: strings.path(path)?, ..raw },
            Source::Bytes(bytes) => {
                sys::pinna_model_options { data: bytes.as_ptr().cast(), data_size: bytes.len(), ..raw }
            }
        })
    }
}

impl<P: AsRef<Path>> From<P> for ModelSource {
    fn from(path: P) -> Self {
        Self(Source::Path(path.as_ref().into()))
    }
}

/// The options of an engine, from [`Engine::builder`].
pub struct EngineBuilder {
    threads: i32,
    low_priority: sys::pinna_switch,
    slice_ms: f32,
    cache_folder: Option<PathBuf>,
    wake: WakeHook,
}

impl EngineBuilder {
    setters! {
        /// Sets the number of threads that the CPU back end computes with. Default: one for each core.
        threads(count: u32) => threads = saturated(count);
        /// Makes all of the engine's work yield to the app's, or none of it. By default, most of it does.
        low_priority(on: bool) => low_priority = switch(on);
        /// Sets how much work a device is given before it can turn to the app's rendering.
        time_slice(time: Duration) => slice_ms = time.as_secs_f32() * 1000.0;
        /// Sets a folder for compiled pipelines and self-test verdicts, with which a GPU starts faster the next time.
        cache_folder(folder: impl Into<PathBuf>) => cache_folder = Some(folder.into());
        /// Sets a function that is called, on any thread, whenever a job has a new event. It should signal the app's
        /// event loop and return, as winit's `EventLoopProxy` and Makepad's `SignalToUI` do.
        wake(hook: impl Fn() + Send + Sync + 'static) => wake = Box::new(hook);
    }

    /// Creates the engine. This is quick, because GPU drivers start only when a job needs them.
    pub fn build(self) -> Result<Engine> {
        let mut strings = Strings::default();
        let options = sys::pinna_engine_options {
            threads: self.threads,
            low_priority: self.low_priority,
            slice_ms: self.slice_ms,
            cache_folder: self.cache_folder.map_or(Ok(ptr::null()), |folder| strings.path(&folder))?,
            ..defaults(sys::pinna_engine_options_init)
        };
        // SAFETY: The options and their strings outlive the call.
        let engine = NonNull::new(unsafe { sys::pinna_engine_create(&options) }).ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, "an engine can have 1024 threads, and a time slice of 10 s, at most")
        })?;
        Ok(Engine { dispatcher: Arc::new(Dispatcher::new(engine, self.wake)?) })
    }
}

/// Owns the threads that run models. A clone is the same engine.
///
/// It is freed with the last of its clones, models and jobs. That drop waits for the cancelled jobs to stop.
#[derive(Clone)]
pub struct Engine {
    dispatcher: Arc<Dispatcher>,
}

impl Engine {
    /// Creates an engine with the default options.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Returns the default options, to change before the engine is built.
    pub fn builder() -> EngineBuilder {
        let wake = Box::new(|| {});
        EngineBuilder { threads: 0, low_priority: sys::PINNA_DEFAULT, slice_ms: 0.0, cache_folder: None, wake }
    }

    /// Lists the machine's devices, and the back ends that cannot run.
    pub fn devices(&self) -> Job<Vec<Device>> {
        // SAFETY: The engine is alive.
        let start = |engine, _: &mut Strings| Ok(unsafe { sys::pinna_list_devices(engine) });
        Job::start(&self.dispatcher, None, start, |_, summary| summary.devices)
    }

    /// Loads a model onto the best device, or onto the one that the options name.
    pub fn load(&self, source: impl Into<ModelSource>, options: &ModelOptions) -> Job<Model> {
        let source = source.into();
        let handle = Arc::new(ModelHandle::new(&self.dispatcher));
        let start = |engine, strings: &mut Strings| {
            let mut model = 0;
            // SAFETY: The strings outlive the call, and the model's bytes are lent until the job has ended.
            let job = unsafe { sys::pinna_model_load(engine, &source.to_raw(options, strings)?, &mut model) };
            handle.model.get_or_init(|| model);
            Ok(job)
        };
        let loaded = Arc::clone(&handle);
        Job::start(&self.dispatcher, source.lent(), start, |gathered, summary| {
            Model::new(loaded, summary.model_info.expect("a load describes its model"), gathered.transcript.warnings)
        })
    }

    /// Groups timed words into subtitle cues, whose texts have a line feed where a line breaks.
    pub fn build_cues<'a>(&self, words: impl IntoIterator<Item = &'a Word>, options: &CueOptions) -> Job<Vec<Segment>> {
        let start = |engine, strings: &mut Strings| {
            let items = words.into_iter().map(|word| word.to_raw(strings)).collect::<Result<Vec<_>>>()?;
            let stride = size_of::<sys::pinna_word>();
            let array = sys::pinna_array { items: items.as_ptr().cast(), count: items.len(), stride };
            // SAFETY: The words and their strings outlive the call, which copies them.
            Ok(unsafe { sys::pinna_build_cues(engine, &array, &options.raw) })
        };
        Job::start(&self.dispatcher, None, start, |gathered, _| gathered.transcript.segments)
    }

    /// Describes a model without loading its weights.
    pub fn inspect(&self, source: impl Into<ModelSource>, options: &ModelOptions) -> Job<ModelInfo> {
        let source = source.into();
        let start = |engine, strings: &mut Strings| {
            // SAFETY: The strings outlive the call, and the model's bytes are lent until the job has ended.
            Ok(unsafe { sys::pinna_model_inspect(engine, &source.to_raw(options, strings)?) })
        };
        Job::start(&self.dispatcher, source.lent(), start, |_, summary| {
            summary.model_info.expect("an inspection describes its model")
        })
    }

    /// Writes a model as one file, for an app to ship. `precision` says how narrow the stored weights may be.
    pub fn pack(&self, source: impl Into<ModelSource>, precision: Precision, path: impl AsRef<Path>) -> Job<()> {
        let (source, path) = (source.into(), path.as_ref());
        let start = |engine, strings: &mut Strings| {
            let options = source.to_raw(&ModelOptions::default().precision(precision), strings)?;
            // SAFETY: The strings outlive the call, and the model's bytes are lent until the job has ended.
            Ok(unsafe { sys::pinna_model_pack(engine, &options, strings.path(path)?) })
        };
        Job::start(&self.dispatcher, source.lent(), start, |_, _| ())
    }
}
