//! The options are builders, so that a later version can add to them. Each wraps a C struct whose pointers stay null
//! until a job starts.

use std::mem::MaybeUninit;
use std::time::Duration;

use pinna_sys as sys;

use crate::strings::Strings;
use crate::{Format, Model, Result};

/// Where a model runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum Backend {
    /// The best device that works.
    Auto = sys::PINNA_BACKEND_AUTO,
    /// The host's processor.
    Cpu = sys::PINNA_BACKEND_CPU,
    /// An NVIDIA GPU.
    Cuda = sys::PINNA_BACKEND_CUDA,
    /// A GPU of any vendor.
    Vulkan = sys::PINNA_BACKEND_VULKAN,
}

/// The arithmetic that a model computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum Precision {
    /// Operands have 16 bits, and sums 32.
    Balanced = sys::PINNA_PRECISION_BALANCED,
    /// Everything is a 32-bit float, and a run repeats bit for bit.
    Exact = sys::PINNA_PRECISION_EXACT,
    /// Operands have 8 bits where that is faster.
    Fast = sys::PINNA_PRECISION_FAST,
}

/// What the model is to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum Task {
    /// The speech in the language that was spoken.
    Transcribe = sys::PINNA_TASK_TRANSCRIBE,
    /// The speech in English.
    Translate = sys::PINNA_TASK_TRANSLATE,
}

/// Returns a struct as its `_init` function fills it.
pub fn defaults<Raw>(init: unsafe extern "C" fn(*mut Raw, usize)) -> Raw {
    let mut raw = MaybeUninit::zeroed();
    // SAFETY: All zeros is a valid value of each of these structs, and `init` writes at most the given size.
    unsafe {
        init(raw.as_mut_ptr(), size_of::<Raw>());
        raw.assume_init()
    }
}

pub fn switch(is_on: bool) -> sys::pinna_switch {
    if is_on { sys::PINNA_ON } else { sys::PINNA_OFF }
}

/// A number that does not fit is past every limit, so the library then refuses it by name.
pub fn saturated(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

pub fn milliseconds(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}

fn owned(phrases: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    phrases.into_iter().map(Into::into).collect()
}

/// Writes builder methods. `name(argument: Type) => field = value;` is a method that sets one field.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($argument:ident: $type:ty) => $($field:ident).+ = $value:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $argument: $type) -> Self {
            self.$($field).+ = $value;
            self
        }
    )*};
}
pub(crate) use setters;

/// A C struct of options whose pointers are all null.
#[derive(Clone, Copy, Debug)]
pub struct Plain<Raw>(pub Raw);

// SAFETY: Without pointers, the struct is only numbers.
unsafe impl<Raw> Send for Plain<Raw> {}
// SAFETY: The same holds here.
unsafe impl<Raw> Sync for Plain<Raw> {}

impl<Raw> std::ops::Deref for Plain<Raw> {
    type Target = Raw;

    fn deref(&self) -> &Raw {
        &self.0
    }
}

impl<Raw> std::ops::DerefMut for Plain<Raw> {
    fn deref_mut(&mut self) -> &mut Raw {
        &mut self.0
    }
}

/// The options of [`Engine::load`](crate::Engine::load).
#[derive(Clone, Debug)]
pub struct ModelOptions {
    raw: Plain<sys::pinna_model_options>,
    kernel_set: Option<String>,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self { raw: Plain(defaults(sys::pinna_model_options_init)), kernel_set: None }
    }
}

impl ModelOptions {
    setters! {
        /// Sets where the model runs. Default: the best device that works.
        backend(backend: Backend) => raw.backend = backend as i32;
        /// Chooses one of the back end's devices by its `index`. Default: its best.
        device(index: i32) => raw.device = index;
        /// Chooses one of the device's `kernel_sets`. Default: the first that works.
        kernel_set(name: &str) => kernel_set = Some(name.into());
        /// Sets the arithmetic. Default: balanced.
        precision(precision: Precision) => raw.precision = precision as i32;
        /// Sets how many windows the model can decode at once over all its jobs, up to 32.
        parallel_windows(count: u32) => raw.parallel_windows = saturated(count);
    }

    pub(crate) fn to_raw(&self, strings: &mut Strings) -> Result<sys::pinna_model_options> {
        Ok(sys::pinna_model_options { kernel_set: strings.optional(&self.kernel_set)?, ..*self.raw })
    }
}

#[derive(Clone)]
pub struct Voice {
    pub name: String,
    pub embedding: Vec<f32>,
}

/// A voice print must not reach a log.
impl std::fmt::Debug for Voice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name.fmt(formatter)
    }
}

/// The options of a transcription or a live stream.
#[derive(Clone, Debug)]
pub struct TranscribeOptions {
    raw: Plain<sys::pinna_transcribe_options>,
    language: Option<String>,
    prompt: Option<String>,
    boost: Vec<String>,
    commands: Vec<String>,
    command_templates: Option<String>,
    align_model: Option<Model>,
    speaker_model: Option<Model>,
    voices: Vec<Voice>,
}

impl Default for TranscribeOptions {
    fn default() -> Self {
        Self {
            raw: Plain(defaults(sys::pinna_transcribe_options_init)),
            language: None,
            prompt: None,
            boost: Vec::new(),
            commands: Vec::new(),
            command_templates: None,
            align_model: None,
            speaker_model: None,
            voices: Vec::new(),
        }
    }
}

impl TranscribeOptions {
    setters! {
        /// Sets a code or an English name, or several with commas between them. Default: "auto".
        language(language: &str) => language = Some(language.into());
        /// Sets whether the text is in the spoken language, or in English.
        task(task: Task) => raw.task = task as i32;
        /// Ends the job once it knows the language.
        detect_language_only(on: bool) => raw.detect_language_only = on.into();
        /// Gives each segment its `words`.
        word_times(on: bool) => raw.word_times = on.into();
        /// Sets a CTC model, such as wav2vec2, that times a recording's words and letters more precisely.
        align_model(model: &Model) => align_model = Some(model.clone());
        /// Sets a speaker encoder, which gives each segment and word its `speaker`.
        speaker_model(model: &Model) => speaker_model = Some(model.clone());
        /// Sets how many speakers there are or, in a live stream, the most. Default: the number is found.
        speaker_count(count: u32) => raw.speaker_count = saturated(count);
        /// Transcribes each channel of a recording by itself, as one speaker.
        separate_channels(on: bool) => raw.separate_channels = on.into();
        /// Sets text whose style and spelling the model tends to follow.
        prompt(text: &str) => prompt = Some(text.into());
        /// Gives the prompt to every window.
        carry_prompt(on: bool) => raw.carry_prompt = on.into();
        /// Sets names and jargon to favour (hotwords).
        boost(phrases: impl IntoIterator<Item = impl Into<String>>) => boost = owned(phrases);
        /// Sets phrases to listen for, in place of text.
        commands(phrases: impl IntoIterator<Item = impl Into<String>>) => commands = owned(phrases);
        /// Sets commands with slots, one on each line, such as `give {amount: 1..99} {item: gold|arrows} [please]`.
        command_templates(lines: &str) => command_templates = Some(lines.into());
        /// Sets whether voice activity detection finds the speech first. Default: on, unless `reference` is.
        vad(on: bool) => raw.speech_detector = switch(on);
        /// Follows openai/whisper's procedure, faults included.
        reference(on: bool) => raw.reference = on.into();
        /// Skips this much of the recording's start.
        offset(time: Duration) => raw.offset_ms = milliseconds(time);
        /// Transcribes only this much from the offset on.
        duration(time: Duration) => raw.duration_ms = milliseconds(time);
        /// Sets how many chunks are decoded at once, up to 32. More than 1 fills a GPU.
        batch(count: u32) => raw.batch = saturated(count);
        /// Sets the width of the beam search, up to 8. Default: 5 for a recording, and 1 live.
        beam_size(width: u32) => raw.beam_size = saturated(width);
        /// Sets how many candidates are sampled above temperature 0. Default: 5.
        best_of(count: u32) => raw.best_of = saturated(count);
        /// Sets the temperature of the first attempt at a window. Default: 0.
        temperature(value: f32) => raw.temperature = value;
        /// Sets how much warmer each further attempt is, or 0 for no more attempts. Default: 0.2.
        temperature_step(step: f32) => raw.temperature_step = step;
        /// Fails an attempt whose text compresses by more than this. Default: 2.4.
        compression_limit(ratio: f32) => raw.compression_limit = ratio;
        /// Fails an attempt whose mean log-probability is below this. Default: -1.
        logprob_threshold(value: f32) => raw.logprob_threshold = value;
        /// Takes such an attempt for silence if its no-speech probability is above this. Default: 0.6.
        no_speech_threshold(value: f32) => raw.no_speech_threshold = value;
        /// Sets the most tokens of earlier text that a window is given. Default: as many as fit.
        max_history(tokens: u32) => raw.max_history = saturated(tokens);
        /// Sets whether the decoder writes timestamps. Most fine-tunes do better without. Default: on.
        timestamp_tokens(on: bool) => raw.timestamp_tokens = switch(on);
        /// Sets the seed of the sampling.
        seed(seed: u32) => raw.seed = seed;
    }

    /// Adds a name for the voice of which [`Model::embed`] gave this embedding.
    #[must_use]
    pub fn voice(mut self, name: &str, embedding: &[f32]) -> Self {
        self.voices.push(Voice { name: name.into(), embedding: embedding.into() });
        self
    }

    pub(crate) fn to_raw(&self, strings: &mut Strings, model: &Model) -> Result<sys::pinna_transcribe_options> {
        Ok(sys::pinna_transcribe_options {
            language: strings.optional(&self.language)?,
            align_model: model.handle_of(self.align_model.as_ref())?,
            speaker_model: model.handle_of(self.speaker_model.as_ref())?,
            voices: strings.voices(&self.voices)?,
            voice_count: self.voices.len(),
            prompt: strings.optional(&self.prompt)?,
            boost: strings.list(&self.boost)?,
            boost_count: self.boost.len(),
            commands: strings.list(&self.commands)?,
            command_count: self.commands.len(),
            command_templates: strings.optional(&self.command_templates)?,
            ..*self.raw
        })
    }
}

/// Which frames [`Model::encode_with`](crate::Model::encode_with) gives.
#[derive(Clone, Copy, Debug)]
pub struct EncodeOptions {
    pub(crate) raw: sys::pinna_encode_options,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self { raw: defaults(sys::pinna_encode_options_init) }
    }
}

impl EncodeOptions {
    setters! {
        /// Sets after how many layers the frames are taken, as transformers numbers its hidden states. Default: all.
        layer(layers: u16) => raw.layer = layers.into();
        /// Sets whether Whisper's window is fitted to a short clip, which is faster and gives other frames. Default: off.
        fitted_window(on: bool) => raw.fitted_window = switch(on);
    }
}

/// The audio's format and the timing of a live stream.
#[derive(Clone, Copy, Debug)]
pub struct StreamOptions {
    pub(crate) raw: sys::pinna_stream_options,
}

impl StreamOptions {
    /// Returns the defaults for audio in this format.
    pub fn new(format: Format) -> Self {
        let (sample_rate, channels) = (saturated(format.sample_rate), format.channels.into());
        Self { raw: sys::pinna_stream_options { sample_rate, channels, ..defaults(sys::pinna_stream_options_init) } }
    }

    setters! {
        /// Sets how long a silence ends an utterance. With zero, as for push-to-talk, none does. Default: 500 ms.
        pause(time: Duration) => raw.pause_ms = saturated(time.as_millis());
        /// Sets how much audio may wait for the model before the oldest is dropped. Default: 30 s.
        backlog(time: Duration) => raw.backlog_ms = saturated(time.as_millis());
        /// Sets whether partial text comes while the speaker is still talking. Default: on.
        tentative(on: bool) => raw.tentative = on.into();
        /// Sets the share of the time that the stream may keep the device busy, from 0.01 to 1. Default: 1.
        budget(share: f32) => raw.budget = share;
        /// Sets how much audio Nemotron encodes at a time, from 80 to 1120 ms. Default: 560 ms.
        chunk(time: Duration) => raw.chunk_ms = milliseconds(time);
        /// Sets whether the encoder's window is only as long as the utterance, which is much faster. Default: on.
        fitted_window(on: bool) => raw.fitted_window = switch(on);
    }
}
