//! Copies the C API's events, which last only until the next one is taken. Every function here needs the pointers in
//! its argument to be valid or null, as they are in an event that the library has just given.
#![allow(unsafe_op_in_unsafe_fn)]

use std::ffi::{CStr, c_char};
use std::slice;
use std::time::Duration;

use pinna_sys as sys;

use crate::{
    Backend, Command, Device, DeviceKind, Error, Event, Letter, ModelInfo, Precision, Segment, SlotValue, Span, Token,
    Turn, Unspoken, Word,
};

/// What a job's DONE event carries.
pub struct Summary {
    pub duration: Duration,
    pub devices: Vec<Device>,
    pub model_info: Option<ModelInfo>,
    pub embedding: Vec<f32>,
}

pub enum Report {
    Event(Event),
    End(Result<Box<Summary>, Error>),
}

pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() { String::new() } else { CStr::from_ptr(pointer).to_string_lossy().into_owned() }
}

unsafe fn speaker(pointer: *const c_char) -> Option<String> {
    Some(text(pointer)).filter(|label| !label.is_empty())
}

unsafe fn floats(rows: sys::pinna_array) -> Vec<f32> {
    let count = rows.count * rows.stride / size_of::<f32>();
    if count == 0 { Vec::new() } else { slice::from_raw_parts(rows.items.cast(), count).to_vec() }
}

unsafe fn names(pointer: *const c_char) -> Vec<String> {
    text(pointer).split_whitespace().map(String::from).collect()
}

unsafe fn items<Raw, Item, List: FromIterator<Item>>(array: sys::pinna_array, convert: impl Fn(&Raw) -> Item) -> List {
    (0..array.count).map(|index| convert(&*array.items.byte_add(index * array.stride).cast())).collect()
}

fn time(milliseconds: i64) -> Duration {
    Duration::from_millis(milliseconds.max(0).unsigned_abs())
}

fn span(event: &sys::pinna_event) -> Span {
    time(event.from_ms)..time(event.to_ms)
}

unsafe fn device(raw: &sys::pinna_device) -> Device {
    Device {
        backend: match raw.backend {
            sys::PINNA_BACKEND_CPU => Backend::Cpu,
            sys::PINNA_BACKEND_CUDA => Backend::Cuda,
            sys::PINNA_BACKEND_VULKAN => Backend::Vulkan,
            _ => Backend::Auto,
        },
        index: raw.index,
        kind: match raw.kind {
            sys::PINNA_DEVICE_CPU => DeviceKind::Cpu,
            sys::PINNA_DEVICE_INTEGRATED_GPU => DeviceKind::IntegratedGpu,
            sys::PINNA_DEVICE_SOFTWARE_GPU => DeviceKind::SoftwareGpu,
            _ => DeviceKind::DiscreteGpu,
        },
        name: text(raw.name),
        driver: text(raw.driver),
        memory_bytes: raw.memory_bytes,
        kernel_sets: names(raw.kernel_sets),
        unavailable: (!raw.unavailable.is_null()).then(|| text(raw.unavailable)),
    }
}

unsafe fn model_info(raw: &sys::pinna_model_info) -> ModelInfo {
    ModelInfo {
        family: text(raw.family),
        name: text(raw.name),
        languages: names(raw.languages),
        width: raw.width as usize,
        frames_per_second: raw.frames_per_second,
        precision: match raw.precision {
            sys::PINNA_PRECISION_EXACT => Precision::Exact,
            sys::PINNA_PRECISION_FAST => Precision::Fast,
            _ => Precision::Balanced,
        },
        memory_bytes: raw.memory_bytes,
        device: raw.device.as_ref().map(|raw| device(raw)),
    }
}

unsafe fn segment(event: &sys::pinna_event) -> Segment {
    Segment {
        span: span(event),
        text: text(event.text),
        language: text(event.language),
        words: items(event.words, |word: &sys::pinna_word| Word {
            span: time(word.from_ms)..time(word.to_ms),
            text: text(word.text),
            probability: word.probability,
            letters: items(word.letters, |letter: &sys::pinna_letter| Letter {
                span: time(letter.from_ms)..time(letter.to_ms),
                text: text(letter.text),
                probability: letter.probability,
            }),
            unspoken: word.unspoken != 0,
            speaker: speaker(word.speaker),
        }),
        tokens: items(event.tokens, |token: &sys::pinna_token| Token {
            id: token.id,
            span: time(token.from_ms)..time(token.to_ms),
            text: text(token.text),
            probability: token.probability,
            special: token.special != 0,
        }),
        mean_logprob: event.mean_logprob,
        no_speech_probability: event.no_speech_probability,
        line: (event.line > 0).then_some(event.line as usize),
        speaker: speaker(event.speaker),
    }
}

unsafe fn command(event: &sys::pinna_event) -> Command {
    Command {
        span: span(event),
        index: event.command.try_into().ok(),
        text: text(event.text),
        slots: items(event.slot_values, |slot: &sys::pinna_slot| {
            let is_number = slot.is_number != 0;
            (text(slot.name), if is_number { SlotValue::Number(slot.number) } else { SlotValue::Text(text(slot.text)) })
        }),
        heard: text(event.heard),
        score: event.probability,
        list_number: event.command_list.unsigned_abs(),
        speaker: speaker(event.speaker),
    }
}

unsafe fn summary(event: &sys::pinna_event) -> Summary {
    Summary {
        duration: time(event.to_ms),
        devices: items(event.devices, |raw| device(raw)),
        model_info: event.model_info.as_ref().map(|raw| model_info(raw)),
        embedding: floats(event.frames),
    }
}

/// Returns `None` for an event that has nothing for Rust.
pub unsafe fn report(event: &sys::pinna_event) -> Option<Report> {
    Some(Report::Event(match event.r#type {
        sys::PINNA_EVENT_DONE => return Some(Report::End(Ok(Box::new(summary(event))))),
        sys::PINNA_EVENT_FAILED | sys::PINNA_EVENT_CANCELLED => {
            return Some(Report::End(Err(Error::from_status(event.status, text(event.text)))));
        }
        sys::PINNA_EVENT_PROGRESS if event.progress >= 0.0 => Event::Progress(event.progress),
        sys::PINNA_EVENT_WARNING => Event::Warning(text(event.text)),
        sys::PINNA_EVENT_LANGUAGE => Event::Language { code: text(event.text), probability: event.probability },
        sys::PINNA_EVENT_SPEECH => Event::Speech(span(event)),
        sys::PINNA_EVENT_TURN => Event::Turn(Turn { span: span(event), speaker: text(event.speaker) }),
        sys::PINNA_EVENT_UNTRANSCRIBED => Event::Untranscribed(span(event)),
        sys::PINNA_EVENT_UNSPOKEN => {
            Event::Unspoken(Unspoken { start: time(event.from_ms), text: text(event.text), line: event.line as usize })
        }
        sys::PINNA_EVENT_SEGMENT => Event::Segment(segment(event)),
        sys::PINNA_EVENT_COMMAND => Event::Command(command(event)),
        sys::PINNA_EVENT_FRAMES if event.frames.count > 0 => Event::Frames(floats(event.frames)),
        sys::PINNA_EVENT_SPEECH_STARTED => Event::SpeechStarted(time(event.from_ms)),
        sys::PINNA_EVENT_SPEECH_ENDED => Event::SpeechEnded(span(event)),
        sys::PINNA_EVENT_TENTATIVE => Event::Tentative(text(event.text)),
        sys::PINNA_EVENT_DROPPED => Event::Dropped(span(event)),
        sys::PINNA_EVENT_UTTERANCE_DONE => {
            Event::UtteranceDone { end: time(event.to_ms), no_speech: event.no_speech != 0 }
        }
        _ => return None,
    }))
}
