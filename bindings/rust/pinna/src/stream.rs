use pinna_sys as sys;

use crate::strings::Strings;
use crate::{Canceller, Error, ErrorKind, Event, Job, Result};

fn check(stream: &Canceller, status: sys::pinna_status) -> Result<()> {
    match (status, stream.failure.get()) {
        (sys::PINNA_OK, _) => Ok(()),
        (_, Some(cause)) => Err(cause.clone()),
        (sys::PINNA_ERROR_LIMIT, _) => Err(Error::from_status(status, "the commands are too many or too long")),
        _ => Err(Error::from_status(status, "the stream has been finished or has ended, or a command is empty")),
    }
}

/// Where a live stream's audio goes in. Dropping it finishes the stream, whose remaining events still follow.
pub struct Input {
    stream: Canceller,
    channels: usize,
}

impl Input {
    pub(crate) fn new(stream: Canceller, channels: usize) -> Self {
        Self { stream, channels }
    }

    /// Copies whole frames of interleaved samples into the stream's backlog. Unless it fails, this takes no lock and
    /// allocates nothing, so a real-time audio callback may call it.
    pub fn push(&mut self, samples: &[f32]) -> Result<()> {
        if samples.len().checked_rem(self.channels) != Some(0) {
            let message = format!("{} samples are not whole frames of {} channels", samples.len(), self.channels);
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let (engine, frames) = (self.stream.dispatcher.engine(), samples.len() / self.channels);
        // SAFETY: The slice has this many frames, and `&mut self` allows only one push at a time.
        check(&self.stream, unsafe { sys::pinna_stream_push(engine, self.stream.job, samples.as_ptr(), frames as i64) })
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        // SAFETY: The dispatcher keeps the engine alive, and a stream that has ended is harmless.
        unsafe { sys::pinna_stream_finish(self.stream.dispatcher.engine(), self.stream.job) };
    }
}

/// Where a live stream's events come out. Dropping it cancels the stream.
///
/// As an iterator, it waits for each event. An event loop calls [`Stream::poll`] instead.
#[must_use = "dropping a stream cancels it"]
pub struct Stream {
    job: Job<()>,
}

impl Stream {
    pub(crate) fn new(job: Job<()>) -> Self {
        Self { job }
    }

    /// Returns the next event if there is one, without waiting.
    pub fn poll(&mut self) -> Option<Event> {
        self.job.poll()
    }

    /// Ends the utterance after the audio so far, as when a push-to-talk key is released.
    pub fn end_utterance(&self) -> Result<()> {
        let Canceller { dispatcher, job, .. } = &self.job.canceller;
        // SAFETY: The dispatcher keeps the engine alive.
        check(&self.job.canceller, unsafe { sys::pinna_stream_end_utterance(dispatcher.engine(), *job) })
    }

    /// Replaces the commands with these phrases, and templates that are one on each line. With neither, the stream
    /// gives text. A wrong template gives an [`Event::Warning`] with its line and column, and changes nothing.
    pub fn set_commands(&self, phrases: &[&str], templates: &str) -> Result<()> {
        let Canceller { dispatcher, job, .. } = &self.job.canceller;
        let mut strings = Strings::default();
        let (list, templates) = (strings.list(phrases)?, strings.text(templates)?);
        // SAFETY: The strings outlive the call.
        check(&self.job.canceller, unsafe {
            sys::pinna_stream_set_command_templates(dispatcher.engine(), *job, list, phrases.len(), templates)
        })
    }

    /// Returns a handle with which another thread can cancel the stream.
    pub fn canceller(&self) -> Canceller {
        self.job.canceller()
    }
}

impl Iterator for Stream {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.job.next()
    }
}
