use std::time::Duration;

use pinna_sys as sys;

use crate::Result;
use crate::options::{Plain, defaults, milliseconds, setters, switch};
use crate::strings::Strings;

/// The options of [`Model::align`](crate::Model::align).
#[derive(Clone, Debug)]
pub struct AlignOptions {
    raw: Plain<sys::pinna_align_options>,
    language: Option<String>,
}

impl Default for AlignOptions {
    fn default() -> Self {
        Self { raw: Plain(defaults(sys::pinna_align_options_init)), language: None }
    }
}

impl AlignOptions {
    setters! {
        /// Sets a code or an English name, or several with commas between them. Default: "auto".
        language(language: &str) => language = Some(language.into());
        /// Sets whether voice activity detection finds the speech first. Default: on.
        vad(on: bool) => raw.speech_detector = switch(on);
        /// Skips this much of the recording's start.
        offset(time: Duration) => raw.offset_ms = milliseconds(time);
        /// Aligns only this much from the offset on.
        duration(time: Duration) => raw.duration_ms = milliseconds(time);
    }

    pub(crate) fn to_raw(&self, strings: &mut Strings) -> Result<sys::pinna_align_options> {
        Ok(sys::pinna_align_options { language: strings.optional(&self.language)?, ..*self.raw })
    }
}
