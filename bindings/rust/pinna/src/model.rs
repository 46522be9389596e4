use std::sync::{Arc, OnceLock};
use std::{fmt, ptr};

use pinna_sys as sys;

use crate::dispatcher::Dispatcher;
use crate::strings::Strings;
use crate::{
    AlignOptions, Audio, EncodeOptions, Error, ErrorKind, Input, Job, ModelInfo, Result, Stream, StreamOptions,
    TranscribeOptions, Transcript, Turn,
};

/// Unloads a model when it is dropped, whether or not the load has ended.
pub struct ModelHandle {
    dispatcher: Arc<Dispatcher>,
    pub model: OnceLock<sys::pinna_model>,
}

impl ModelHandle {
    pub fn new(dispatcher: &Arc<Dispatcher>) -> Self {
        Self { dispatcher: Arc::clone(dispatcher), model: OnceLock::new() }
    }

    fn raw(&self) -> sys::pinna_model {
        self.model.get().copied().unwrap_or(0)
    }
}

impl Drop for ModelHandle {
    fn drop(&mut self) {
        // SAFETY: The dispatcher keeps the engine alive.
        unsafe { sys::pinna_model_unload(self.dispatcher.engine(), self.raw()) }
    }
}

/// A model on a device, which serves any number of threads and jobs at once. A clone is the same model.
///
/// It is unloaded with the last of its clones and jobs.
#[derive(Clone)]
pub struct Model {
    handle: Arc<ModelHandle>,
    info: Arc<ModelInfo>,
    warnings: Arc<[String]>,
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(formatter)
    }
}

impl Model {
    pub(crate) fn new(handle: Arc<ModelHandle>, info: ModelInfo, warnings: Vec<String>) -> Self {
        Self { handle, info: info.into(), warnings: warnings.into() }
    }

    /// Describes the model, and the device that it is on.
    pub fn info(&self) -> &ModelInfo {
        &self.info
    }

    /// Returns the load's warnings, such as why a GPU was passed over.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Transcribes a recording of any length.
    pub fn transcribe(&self, audio: impl Into<Audio>, options: &TranscribeOptions) -> Job<Transcript> {
        let audio = audio.into();
        let start = |engine, strings: &mut Strings| {
            let (audio, options) = (audio.to_raw(strings)?, options.to_raw(strings, self)?);
            // SAFETY: The strings outlive the call, and the samples are lent until the job has ended.
            Ok(unsafe { sys::pinna_transcribe(engine, self.handle.raw(), &audio, &options) })
        };
        self.serve(Job::start(&self.handle.dispatcher, audio.lent(), start, |gathered, summary| Transcript {
            duration: summary.duration,
            ..gathered.transcript
        }))
    }

    /// Finds when each word and letter of a script is spoken, and gives a segment for each line that is spoken.
    pub fn align(&self, audio: impl Into<Audio>, script: &str, options: &AlignOptions) -> Job<Transcript> {
        let audio = audio.into();
        let start = |engine, strings: &mut Strings| {
            let (audio, script, options) = (audio.to_raw(strings)?, strings.text(script)?, options.to_raw(strings)?);
            // SAFETY: The strings outlive the call, and the samples are lent until the job has ended.
            Ok(unsafe { sys::pinna_align(engine, self.handle.raw(), &audio, script, &options) })
        };
        self.serve(Job::start(&self.handle.dispatcher, audio.lent(), start, |gathered, summary| Transcript {
            duration: summary.duration,
            ..gathered.transcript
        }))
    }

    /// Gives a speaker encoder's embedding of the voice in a clip, which identifies that person.
    ///
    /// It has a length of 1, so the dot product of two is their cosine similarity.
    pub fn embed(&self, audio: impl Into<Audio>) -> Job<Vec<f32>> {
        let audio = audio.into();
        let start = |engine, strings: &mut Strings| {
            // SAFETY: The strings outlive the call, and the samples are lent until the job has ended.
            Ok(unsafe { sys::pinna_embed(engine, self.handle.raw(), &audio.to_raw(strings)?) })
        };
        self.serve(Job::start(&self.handle.dispatcher, audio.lent(), start, |_, summary| summary.embedding))
    }

    /// Finds who spoke when with a speaker encoder. It uses `speaker_count`, `voice`, `vad`, `offset` and `duration`.
    pub fn diarize(&self, audio: impl Into<Audio>, options: &TranscribeOptions) -> Job<Vec<Turn>> {
        let audio = audio.into();
        let start = |engine, strings: &mut Strings| {
            let (audio, options) = (audio.to_raw(strings)?, options.to_raw(strings, self)?);
            // SAFETY: The strings and the voices outlive the call, and the samples are lent until the job has ended.
            Ok(unsafe { sys::pinna_diarize(engine, self.handle.raw(), &audio, &options) })
        };
        self.serve(Job::start(&self.handle.dispatcher, audio.lent(), start, |gathered, _| gathered.transcript.turns))
    }

    /// Gives the encoder's output: `frames_per_second` rows a second, each of `width` floats.
    pub fn encode(&self, audio: impl Into<Audio>) -> Job<Vec<f32>> {
        self.encode_with(audio, EncodeOptions::default())
    }

    /// Does the same for a chosen layer, or with a window that is fitted to a short clip.
    pub fn encode_with(&self, audio: impl Into<Audio>, options: EncodeOptions) -> Job<Vec<f32>> {
        let audio = audio.into();
        let start = |engine, strings: &mut Strings| {
            let (model, recording) = (self.handle.raw(), audio.to_raw(strings)?);
            // SAFETY: The strings outlive the call, and the samples are lent until the job has ended.
            Ok(unsafe { sys::pinna_encode_with_options(engine, model, &recording, &options.raw, ptr::null_mut()) })
        };
        self.serve(Job::start(&self.handle.dispatcher, audio.lent(), start, |gathered, _| gathered.frames))
    }

    /// Opens a live stream. The input goes to the audio thread, and the stream to whichever reads the events.
    pub fn listen(&self, stream: StreamOptions, options: &TranscribeOptions) -> (Input, Stream) {
        let start = |engine, strings: &mut Strings| {
            // SAFETY: The strings outlive the call.
            Ok(unsafe {
                sys::pinna_stream_open(engine, self.handle.raw(), &stream.raw, &options.to_raw(strings, self)?)
            })
        };
        let mut job = self.serve(Job::start(&self.handle.dispatcher, None, start, |_, _| ()));
        job.gathered = None;
        (Input::new(job.canceller(), stream.raw.channels as usize), Stream::new(job))
    }

    /// Returns the handle of a second model that a job of this one uses, or 0 for none.
    pub(crate) fn handle_of(&self, other: Option<&Self>) -> Result<sys::pinna_model> {
        match other {
            Some(other) if Arc::ptr_eq(&other.handle.dispatcher, &self.handle.dispatcher) => Ok(other.handle.raw()),
            Some(_) => Err(Error::new(ErrorKind::InvalidArgument, "both models must be of the same engine")),
            None => Ok(0),
        }
    }

    fn serve<T>(&self, mut job: Job<T>) -> Job<T> {
        job.model = Some(self.clone());
        job
    }
}
