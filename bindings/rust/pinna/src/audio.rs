use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinna_sys as sys;

use crate::Result;
use crate::dispatcher::Lent;
use crate::options::{defaults, saturated};
use crate::strings::Strings;

/// The layout of interleaved samples, which are floats with full scale at -1 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The number of frames a second.
    pub sample_rate: u32,
    /// The number of samples in a frame.
    pub channels: u16,
}

impl Format {
    /// Returns the format of one channel at this rate.
    pub fn mono(sample_rate: u32) -> Self {
        Self { sample_rate, channels: 1 }
    }
}

/// A recording. A path converts into one: that of a WAV, FLAC, MP3, Ogg Vorbis, Ogg Opus or AIFF file.
pub struct Audio {
    source: Source,
    channel: Option<u16>,
}

enum Source {
    File(PathBuf),
    Samples { reader: Arc<Reader>, frames: usize },
}

struct Reader {
    samples: Mutex<Box<dyn Iterator<Item = f32> + Send>>,
    format: Format,
}

impl Audio {
    /// Takes interleaved samples, such as a `Vec<f32>` or another crate's decoder.
    ///
    /// A thread of the library reads them as it needs them, and a cancel has to wait if the iterator blocks. If it
    /// panics, the job fails. A last frame that is incomplete is filled with silence.
    pub fn samples(samples: impl IntoIterator<Item = f32, IntoIter: Send + 'static>, format: Format) -> Self {
        let samples = samples.into_iter().fuse();
        let (least, most) = samples.size_hint();
        let frames = most.filter(|&most| most == least).unwrap_or(0) / usize::from(format.channels.max(1));
        let reader = Arc::new(Reader { samples: Mutex::new(Box::new(samples)), format });
        Self { source: Source::Samples { reader, frames }, channel: None }
    }

    /// Keeps only one of the channels, counted from 0.
    #[must_use]
    pub fn channel(self, index: u16) -> Self {
        Self { channel: Some(index), ..self }
    }

    /// Returns what must live until the final event of the job that reads this recording.
    pub(crate) fn lent(&self) -> Lent {
        match &self.source {
            Source::File(_) => None,
            Source::Samples { reader, .. } => Some(Box::new(Arc::clone(reader))),
        }
    }

    pub(crate) fn to_raw(&self, strings: &mut Strings) -> Result<sys::pinna_audio> {
        let raw = sys::pinna_audio { channel: self.channel.map_or(-1, i32::from), ..defaults(sys::pinna_audio_init) };
        Ok(match &self.source {
            Source::File(path) => sys::pinna_audio { path: strings.path(path)?, ..raw },
            Source::Samples { reader, frames } => sys::pinna_audio {
                read: Some(read),
                user: Arc::as_ptr(reader).cast_mut().cast(),
                frames: (*frames).try_into().unwrap_or(0),
                sample_rate: saturated(reader.format.sample_rate),
                channels: reader.format.channels.into(),
                ..raw
            },
        })
    }
}

impl<P: AsRef<Path>> From<P> for Audio {
    fn from(path: P) -> Self {
        Self { source: Source::File(path.as_ref().into()), channel: None }
    }
}

unsafe extern "C" fn read(user: *mut c_void, samples: *mut f32, frames: i64) -> i64 {
    // SAFETY: `user` is the reader, which is lent until the job has ended.
    let reader = unsafe { &*user.cast::<Reader>() };
    let channels = usize::from(reader.format.channels);
    // SAFETY: The library has room for this many frames, and they are initialised before the slice is made.
    let buffer = unsafe {
        samples.write_bytes(0, frames as usize * channels);
        std::slice::from_raw_parts_mut(samples, frames as usize * channels)
    };
    let fill = || {
        let mut source = reader.samples.lock().ok()?;
        Some(buffer.iter_mut().zip(&mut *source).map(|(place, sample)| *place = sample).count())
    };
    match panic::catch_unwind(AssertUnwindSafe(fill)) {
        Ok(Some(0)) => sys::PINNA_READ_END.into(),
        Ok(Some(count)) => count.div_ceil(channels) as i64,
        _ => sys::PINNA_READ_ERROR.into(),
    }
}
