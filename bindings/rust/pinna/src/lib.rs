//! Speech recognition on your own CPU or GPU: files, live streams and voice commands.
//!
//! An [`Engine`] loads a [`Model`], which transcribes [`Audio`] or listens to a [`Stream`]. Whatever can be slow
//! returns a [`Job`] at once, which can be waited for, iterated, or polled from an event loop. Each object keeps alive
//! what it needs, so they can be dropped in any order.

mod alignment;
mod audio;
mod convert;
mod cues;
mod dispatcher;
mod engine;
mod error;
mod event;
mod job;
mod model;
mod options;
mod stream;
mod strings;
mod transcript;

pub use alignment::AlignOptions;
pub use audio::{Audio, Format};
pub use cues::CueOptions;
pub use engine::{Engine, EngineBuilder, ModelSource};
pub use error::{Error, ErrorKind, Result};
pub use event::{
    Command, Device, DeviceKind, Event, Letter, ModelInfo, Segment, SlotValue, Span, Token, Turn, Unspoken, Word,
};
pub use job::{Canceller, Job};
pub use model::Model;
pub use options::{Backend, EncodeOptions, ModelOptions, Precision, StreamOptions, Task, TranscribeOptions};
pub use stream::{Input, Stream};
pub use transcript::Transcript;

/// Returns the version of the library that the app is running with, as "MAJOR.MINOR.PATCH".
pub fn version() -> String {
    // SAFETY: The function returns a static string.
    unsafe { convert::text(pinna_sys::pinna_version()) }
}
