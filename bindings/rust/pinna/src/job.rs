use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use pinna_sys as sys;

use crate::convert::{Report, Summary};
use crate::dispatcher::{Dispatcher, Failure, Lent, Route};
use crate::strings::Strings;
use crate::{Event, Model, Result, Transcript};

/// Cancels a job from any thread, while another waits for it.
#[derive(Clone)]
pub struct Canceller {
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) job: sys::pinna_job,
    pub(crate) failure: Failure,
}

impl Canceller {
    /// Asks the job to stop, and returns at once. It does nothing if the job has ended.
    pub fn cancel(&self) {
        // SAFETY: The dispatcher keeps the engine alive, and a stale handle is harmless.
        unsafe { sys::pinna_cancel(self.dispatcher.engine(), self.job) }
    }
}

/// What a job keeps of its events, for its result.
#[derive(Default)]
pub struct Gathered {
    pub transcript: Transcript,
    pub frames: Vec<f32>,
}

/// Work that runs in the background, and gives a `T`. Dropping a job cancels it.
///
/// As an iterator, a job waits for each event. An event loop calls [`Job::poll`] instead.
#[must_use = "dropping a job cancels it"]
pub struct Job<T> {
    pub(crate) canceller: Canceller,
    /// This keeps the model loaded.
    pub(crate) model: Option<Model>,
    /// A live stream has no end, so it gathers nothing.
    pub(crate) gathered: Option<Gathered>,
    reports: Receiver<Report>,
    outcome: Option<Result<Box<Summary>>>,
    finish: Option<Finish<T>>,
}

type Finish<T> = Box<dyn FnOnce(Gathered, Summary) -> T + Send>;

impl<T> Job<T> {
    /// `start` calls the library, and `finish` makes the result of a job that has succeeded.
    pub(crate) fn start(
        dispatcher: &Arc<Dispatcher>,
        lent: Lent,
        start: impl FnOnce(*mut sys::pinna_engine, &mut Strings) -> Result<sys::pinna_job>,
        finish: impl FnOnce(Gathered, Summary) -> T + Send + 'static,
    ) -> Self {
        let (sender, reports) = mpsc::channel();
        let failure = Failure::default();
        let job = dispatcher.start(Route { reports: sender, failure: Arc::clone(&failure), _lent: lent }, || {
            start(dispatcher.engine(), &mut Strings::default())
        });
        Self {
            canceller: Canceller { dispatcher: Arc::clone(dispatcher), job, failure },
            model: None,
            gathered: Some(Gathered::default()),
            reports,
            outcome: None,
            finish: Some(Box::new(finish)),
        }
    }

    /// Returns the next event if there is one, without waiting.
    pub fn poll(&mut self) -> Option<Event> {
        let report = self.reports.try_recv().ok()?;
        Some(self.record(report))
    }

    /// Returns whether the job's last event has been taken, after which [`Job::wait`] returns at once.
    pub fn is_finished(&self) -> bool {
        self.outcome.is_some()
    }

    /// Waits for the job to end, and returns its whole result, whichever events have been taken.
    pub fn wait(mut self) -> Result<T> {
        self.by_ref().for_each(drop);
        let summary = self.outcome.take().expect("every job has a final event")?;
        let finish = self.finish.take().expect("only this function takes it");
        Ok(finish(self.gathered.take().unwrap_or_default(), *summary))
    }

    /// Asks the job to stop, and returns at once. Its last event is then usually a failure of the kind `Cancelled`.
    pub fn cancel(&self) {
        self.canceller.cancel();
    }

    /// Returns a handle with which another thread can cancel the job.
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    fn record(&mut self, report: Report) -> Event {
        let event = match report {
            Report::Event(event) => event,
            Report::End(outcome) => match self.outcome.insert(outcome) {
                Ok(_) => Event::Done,
                Err(error) => Event::Failed(error.clone()),
            },
        };
        match (&mut self.gathered, &event) {
            (Some(gathered), Event::Frames(frames)) => gathered.frames.extend(frames),
            (Some(gathered), _) => gathered.transcript.record(&event),
            (None, _) => {}
        }
        event
    }
}

impl Job<Transcript> {
    /// Returns the results in the events that have been taken. They are valid even if the job then fails.
    pub fn so_far(&self) -> &Transcript {
        &self.gathered.as_ref().expect("a transcription gathers its events").transcript
    }
}

impl<T> Iterator for Job<T> {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let report = if self.is_finished() { None } else { self.reports.recv().ok() }?;
        Some(self.record(report))
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancel();
    }
}
