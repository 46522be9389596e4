use std::time::Duration;

use pinna_sys as sys;

use crate::options::{defaults, milliseconds, saturated, setters};
use crate::strings::Strings;
use crate::{Result, Span, Word};

/// The limits of a subtitle cue.
#[derive(Clone, Debug)]
pub struct CueOptions {
    pub(crate) raw: sys::pinna_cue_options,
}

impl Default for CueOptions {
    fn default() -> Self {
        Self { raw: defaults(sys::pinna_cue_options_init) }
    }
}

impl CueOptions {
    setters! {
        /// Sets the most lines in a cue, up to 3. Default: 2.
        max_lines(count: u32) => raw.max_lines = saturated(count);
        /// Sets the most characters in a line. Default: 42.
        line_length(characters: u32) => raw.line_length = saturated(characters);
        /// Sets the same for Chinese and Japanese. Default: 16.
        cjk_line_length(characters: u32) => raw.cjk_line_length = saturated(characters);
        /// Sets the reading speed for which a cue is held into the silence after it. Default: 20.
        characters_per_second(speed: f32) => raw.characters_per_second = speed;
        /// Sets the shortest time of a cue. Default: 0.83 s.
        min_duration(time: Duration) => raw.min_duration_ms = milliseconds(time);
        /// Sets the longest time of a cue. Default: 7 s.
        max_duration(time: Duration) => raw.max_duration_ms = milliseconds(time);
        /// Sets the time before which no cue starts. For live captions, it is the last cue's end.
        earliest(time: Duration) => raw.earliest_ms = milliseconds(time);
        /// Keeps so many characters free on the first line of a cue that has a speaker, for a label.
        label_length(characters: u32) => raw.label_length = saturated(characters);
    }
}

impl Word {
    /// Returns a word of the app's own, or several, for [`Engine::build_cues`](crate::Engine::build_cues).
    pub fn new(text: impl Into<String>, span: Span) -> Self {
        Self { span, text: text.into(), probability: 1.0, letters: Vec::new(), unspoken: false, speaker: None }
    }

    pub(crate) fn to_raw(&self, strings: &mut Strings) -> Result<sys::pinna_word> {
        let (from_ms, to_ms) = (milliseconds(self.span.start), milliseconds(self.span.end));
        Ok(sys::pinna_word {
            text: strings.text(&self.text)?,
            from_ms,
            to_ms,
            probability: self.probability,
            letters: sys::pinna_array { items: std::ptr::null(), count: 0, stride: 0 },
            unspoken: self.unspoken.into(),
            speaker: strings.optional(&self.speaker)?,
        })
    }
}
