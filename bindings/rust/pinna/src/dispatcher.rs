//! Owns a native engine, and a thread that sorts the events of its one queue into a channel for each job.

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

use pinna_sys as sys;

use crate::convert::{self, Report};
use crate::{Error, ErrorKind, Result};

pub type WakeHook = Box<dyn Fn() + Send + Sync>;

/// Whatever the library may use until a job's final event.
pub type Lent = Option<Box<dyn Send>>;

/// A job's error, for those who do not read its events.
pub type Failure = Arc<OnceLock<Error>>;

pub struct Route {
    pub reports: Sender<Report>,
    pub failure: Failure,
    pub _lent: Lent,
}

impl Route {
    fn send(&self, report: Report) {
        if let Report::End(Err(error)) = &report {
            self.failure.get_or_init(|| error.clone());
        }
        let _ = self.reports.send(report); // The job may have been dropped.
    }
}

#[derive(Default)]
struct Routes {
    by_job: HashMap<sys::pinna_job, Route>,
    is_closing: bool,
}

struct Shared {
    engine: NonNull<sys::pinna_engine>,
    routes: Mutex<Routes>,
    changed: Condvar,
    wake: WakeHook,
}

// SAFETY: Any thread may call the engine's functions, and only the dispatcher's thread waits for its events.
unsafe impl Send for Shared {}
// SAFETY: The same holds here.
unsafe impl Sync for Shared {}

impl Shared {
    fn routes(&self) -> MutexGuard<'_, Routes> {
        self.routes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until there is a job, and returns false if there will be no more.
    fn has_jobs(&self) -> bool {
        let routes = self.changed.wait_while(self.routes(), |routes| routes.by_job.is_empty() && !routes.is_closing);
        !routes.unwrap_or_else(PoisonError::into_inner).by_job.is_empty()
    }

    fn dispatch(&self) {
        while self.has_jobs() {
            // SAFETY: No other thread waits, so the event lasts until this one waits again.
            let Some(event) = (unsafe { sys::pinna_wait(self.engine.as_ptr(), -1).as_ref() }) else { continue };
            // SAFETY: The library has just given the event.
            let Some(report) = (unsafe { convert::report(event) }) else { continue };
            let ended = self.deliver(event.job, report);
            // Both of these run the app's code, whose panic must not leave the other jobs without their events.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(ended)));
            self.wake();
        }
    }

    /// Returns the route of a job that has ended, so that it is dropped outside the lock.
    fn deliver(&self, job: sys::pinna_job, report: Report) -> Option<Route> {
        let is_last = matches!(report, Report::End(_));
        let mut routes = self.routes();
        routes.by_job.get(&job)?.send(report);
        if is_last { routes.by_job.remove(&job) } else { None }
    }

    fn wake(&self) {
        let _ = panic::catch_unwind(AssertUnwindSafe(&self.wake));
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: Nothing else refers to the engine any more.
        unsafe { sys::pinna_engine_destroy(self.engine.as_ptr()) }
    }
}

pub struct Dispatcher {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Dispatcher {
    /// Takes the ownership of the engine.
    pub fn new(engine: NonNull<sys::pinna_engine>, wake: WakeHook) -> Result<Self> {
        let shared = Arc::new(Shared { engine, routes: Mutex::default(), changed: Condvar::new(), wake });
        let for_thread = Arc::clone(&shared);
        let thread = thread::Builder::new()
            .name("pinna-events".into())
            .spawn(move || for_thread.dispatch())
            .map_err(|error| Error::new(ErrorKind::OutOfMemory, format!("cannot start a thread: {error}")))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub fn engine(&self) -> *mut sys::pinna_engine {
        self.shared.engine.as_ptr()
    }

    /// Calls `start` under the lock, so that the job's first event finds its route. A failure to start is reported
    /// as the job's own, and gives the handle 0.
    pub fn start(&self, route: Route, start: impl FnOnce() -> Result<u64>) -> sys::pinna_job {
        let mut routes = self.shared.routes();
        let error = match start() {
            Ok(0) => Error::new(ErrorKind::OutOfMemory, "there is no memory left to start a job"),
            Err(error) => error,
            Ok(job) => {
                routes.by_job.insert(job, route);
                self.shared.changed.notify_one();
                return job;
            }
        };
        drop(routes);
        route.send(Report::End(Err(error)));
        self.shared.wake();
        0
    }
}

impl Drop for Dispatcher {
    /// Every `Job` has been dropped by now, and so cancelled.
    fn drop(&mut self) {
        self.shared.routes().is_closing = true;
        self.shared.changed.notify_one();
        // The thread itself drops the last reference if a job's iterator of samples owned a model.
        if let Some(thread) = self.thread.take().filter(|thread| thread.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}
