use std::fmt;

use pinna_sys as sys;

/// The result of a job or a call.
pub type Result<T> = std::result::Result<T, Error>;

/// The kinds of failure, one for each status of the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument makes no sense, or a stream has ended.
    InvalidArgument,
    /// A file cannot be opened or read.
    File,
    /// The files are not a model that Pinna knows, or they are damaged.
    ModelFormat,
    /// The file is not audio that the library can decode.
    AudioFormat,
    /// The machine lacks the back end or device, or the model lacks the capability.
    Unavailable,
    /// The host or the device ran out of memory. The engine stays usable.
    OutOfMemory,
    /// The GPU's driver failed. The model must be loaded again.
    Device,
    /// A value is past one of Pinna's limits.
    Limit,
    /// The job was cancelled.
    Cancelled,
    /// The script that was to be aligned is not what is spoken.
    ScriptMismatch,
    /// Pinna has a bug, or the failure is of a kind that this crate does not know.
    Internal,
}

/// A failure, with a message that names its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// Returns the kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn from_status(status: sys::pinna_status, message: impl Into<String>) -> Self {
        let kind = match status {
            sys::PINNA_ERROR_INVALID_ARGUMENT => ErrorKind::InvalidArgument,
            sys::PINNA_ERROR_FILE => ErrorKind::File,
            sys::PINNA_ERROR_MODEL_FORMAT => ErrorKind::ModelFormat,
            sys::PINNA_ERROR_AUDIO_FORMAT => ErrorKind::AudioFormat,
            sys::PINNA_ERROR_UNAVAILABLE => ErrorKind::Unavailable,
            sys::PINNA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            sys::PINNA_ERROR_DEVICE => ErrorKind::Device,
            sys::PINNA_ERROR_LIMIT => ErrorKind::Limit,
            sys::PINNA_ERROR_CANCELLED => ErrorKind::Cancelled,
            sys::PINNA_ERROR_SCRIPT_MISMATCH => ErrorKind::ScriptMismatch,
            _ => ErrorKind::Internal,
        };
        Self::new(kind, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
