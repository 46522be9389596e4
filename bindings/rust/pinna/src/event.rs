use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::{Backend, Error, Precision};

/// A stretch of audio, in times from the start of the recording or stream.
pub type Span = Range<Duration>;

/// One report from a job. Every job ends with [`Event::Done`] or [`Event::Failed`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The job has succeeded.
    Done,
    /// The job has failed or was cancelled.
    Failed(Error),
    /// The job has done this share of its work, from 0 to 1.
    Progress(f32),
    /// The job goes on, but the user should know this.
    Warning(String),
    /// This is the first language that was spoken.
    Language {
        /// The language's code, such as "en".
        code: String,
        /// The model's confidence, from 0 to 1.
        probability: f32,
    },
    /// The VAD found speech here in a recording.
    Speech(Span),
    /// One speaker talks here in a recording.
    Turn(Turn),
    /// There is speech here, but the model gave no text for it, or the script that is being aligned lacks it.
    Untranscribed(Span),
    /// Nobody speaks this part of the script that is being aligned.
    Unspoken(Unspoken),
    /// This text is final.
    Segment(Segment),
    /// An utterance has been matched against the commands.
    Command(Command),
    /// These are the next encoder frames, each of [`ModelInfo::width`] floats.
    Frames(Vec<f32>),
    /// An utterance in a live stream has begun at this time.
    SpeechStarted(Duration),
    /// An utterance in a live stream has ended. Its results may follow.
    SpeechEnded(Span),
    /// This is the text after the last segment, which the next tentative text or segment replaces.
    Tentative(String),
    /// A live stream fell too far behind, and skipped this audio.
    Dropped(Span),
    /// A live stream has given all its results for an utterance.
    UtteranceDone {
        /// The time up to which the results have been given.
        end: Duration,
        /// Whether the utterance gave no result.
        no_speech: bool,
    },
}

/// A piece of final text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segment {
    /// When it was spoken.
    pub span: Span,
    /// The text with its leading space, so that joining the segments gives the transcript.
    pub text: String,
    /// The code of its language.
    pub language: String,
    /// Its words, in a live stream or if word times were asked for.
    pub words: Vec<Word>,
    /// Its tokens, timestamp tokens included.
    pub tokens: Vec<Token>,
    /// The mean log-probability of the tokens in its window.
    pub mean_logprob: f32,
    /// The model's own probability that its window holds no speech.
    pub no_speech_probability: f32,
    /// The number of an aligned script's line, counted from 1.
    pub line: Option<usize>,
    /// An enrolled voice's name or a number such as "0", if speakers are told apart.
    pub speaker: Option<String>,
}

/// A stretch of a recording in which one speaker talks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Turn {
    /// When it was, short pauses included.
    pub span: Span,
    /// An enrolled voice's name, or a number such as "0".
    pub speaker: String,
}

/// One word of a segment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Word {
    /// When it was spoken.
    pub span: Span,
    /// The word, with its leading space and its punctuation.
    pub text: String,
    /// The mean of its tokens' probabilities.
    pub probability: f32,
    /// Its letters, from an alignment or an `align_model`.
    pub letters: Vec<Letter>,
    /// Whether it is in the script, but not in the audio.
    pub unspoken: bool,
    /// An enrolled voice's name or a number such as "0", if speakers are told apart.
    pub speaker: Option<String>,
}

/// A letter or a digit of an aligned word.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Letter {
    /// When it was spoken.
    pub span: Span,
    /// The letter as it is written.
    pub text: String,
    /// The model's confidence, or 0 if its alphabet lacks the letter.
    pub probability: f32,
}

/// All or a part of a script's line that nobody speaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unspoken {
    /// The time at which it would come.
    pub start: Duration,
    /// Its words.
    pub text: String,
    /// The line's number, counted from 1.
    pub line: usize,
}

/// One token of a segment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Token {
    /// Its index in the model's vocabulary.
    pub id: i32,
    /// When it was spoken. Without word times, this is the segment's span.
    pub span: Span,
    /// Its text, which is empty for a timestamp token.
    pub text: String,
    /// The probability that the model gave it.
    pub probability: f32,
    /// Whether it is something other than text, such as a timestamp.
    pub special: bool,
}

/// The result of matching one utterance against the commands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Command {
    /// When it was spoken.
    pub span: Span,
    /// Which command it is, if any. The phrases are numbered first, and then the templates.
    pub index: Option<usize>,
    /// The command's phrase, with the values that were spoken.
    pub text: String,
    /// The values of the template's slots, by their names.
    pub slots: BTreeMap<String, SlotValue>,
    /// What the model wrote when it was free to write anything.
    pub heard: String,
    /// The confidence in a match, from 0.5 to 1.
    pub score: f32,
    /// The number of calls of [`Stream::set_commands`](crate::Stream::set_commands) before the utterance.
    pub list_number: u64,
    /// An enrolled voice's name or a number such as "0", if speakers are told apart.
    pub speaker: Option<String>,
}

/// The value that was spoken for a template's slot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SlotValue {
    /// The slot takes a number.
    Number(i64),
    /// This is one of the slot's choices, as the template writes it.
    Text(String),
}

/// A kind of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor.
    Cpu,
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// A Vulkan driver that emulates a GPU on the CPU.
    SoftwareGpu,
}

/// A device or, if `unavailable` gives a reason, a back end that cannot run on this machine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Device {
    /// The back end that drives it.
    pub backend: Backend,
    /// Its index among the devices of its back end.
    pub index: i32,
    /// Its kind.
    pub kind: DeviceKind,
    /// Its product name.
    pub name: String,
    /// The name and version of a GPU's driver.
    pub driver: String,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// The kernel sets that it can run, with the default first.
    pub kernel_sets: Vec<String>,
    /// The reason why the back end cannot run.
    pub unavailable: Option<String>,
}

/// Describes a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// Its architecture, such as "whisper".
    pub family: String,
    /// The name of the published model with the same dimensions, or "custom".
    pub name: String,
    /// The codes of the languages that it knows.
    pub languages: Vec<String>,
    /// The number of floats in an encoder frame.
    pub width: usize,
    /// The number of encoder frames for each second of audio.
    pub frames_per_second: f32,
    /// The arithmetic that it computes with.
    pub precision: Precision,
    /// An estimate of the device memory that it takes.
    pub memory_bytes: u64,
    /// The device that it is loaded on.
    pub device: Option<Device>,
}
