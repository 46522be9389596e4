use std::time::Duration;

use crate::{Command, Event, Segment, Span, Turn, Unspoken, Word};

/// The result of a transcription or an alignment.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Transcript {
    /// The text, in order.
    pub segments: Vec<Segment>,
    /// With commands, each utterance has an entry here, and there are no segments.
    pub commands: Vec<Command>,
    /// Who spoke when, with a `speaker_model` or `separate_channels`.
    pub turns: Vec<Turn>,
    /// Where there is speech for which the model gave no text, or which the script lacks.
    pub untranscribed: Vec<Span>,
    /// The parts of an aligned script that nobody speaks.
    pub unspoken: Vec<Unspoken>,
    /// What the user should know, such as that the file is damaged.
    pub warnings: Vec<String>,
    /// The code of the first language that was spoken.
    pub language: Option<String>,
    /// The time at which the audio ended.
    pub duration: Duration,
}

impl Transcript {
    /// Returns all the segments' text.
    pub fn text(&self) -> String {
        self.segments.iter().map(|segment| segment.text.as_str()).collect::<String>().trim().into()
    }

    /// Returns all the segments' words, if word times were asked for.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.segments.iter().flat_map(|segment| &segment.words)
    }

    pub(crate) fn record(&mut self, event: &Event) {
        match event {
            Event::Segment(segment) => self.segments.push(segment.clone()),
            Event::Command(command) => self.commands.push(command.clone()),
            Event::Turn(turn) => self.turns.push(turn.clone()),
            Event::Untranscribed(span) => self.untranscribed.push(span.clone()),
            Event::Unspoken(part) => self.unspoken.push(part.clone()),
            Event::Warning(text) => self.warnings.push(text.clone()),
            Event::Language { code, .. } => self.language = Some(code.clone()),
            _ => {}
        }
    }
}
