use std::ffi::{CString, c_char};
use std::path::Path;
use std::ptr;

use pinna_sys as sys;

use crate::options::Voice;
use crate::{Error, ErrorKind, Result};

/// Owns the C strings and lists that a struct points to during a call. They stay in place when more are added.
#[derive(Default)]
pub struct Strings {
    texts: Vec<CString>,
    lists: Vec<Vec<*const c_char>>,
    voices: Vec<sys::pinna_voice>,
}

impl Strings {
    pub fn text(&mut self, bytes: impl AsRef<[u8]>) -> Result<*const c_char> {
        let text = CString::new(bytes.as_ref()).map_err(|_| {
            let shown = String::from_utf8_lossy(bytes.as_ref());
            Error::new(ErrorKind::InvalidArgument, format!("{shown:?} has a null character"))
        })?;
        self.texts.push(text);
        Ok(self.texts[self.texts.len() - 1].as_ptr())
    }

    pub fn optional(&mut self, text: &Option<String>) -> Result<*const c_char> {
        text.as_ref().map_or(Ok(ptr::null()), |text| self.text(text))
    }

    pub fn path(&mut self, path: &Path) -> Result<*const c_char> {
        self.text(path.as_os_str().as_encoded_bytes())
    }

    /// A call has one list of voices, which points into `voices`.
    pub fn voices(&mut self, voices: &[Voice]) -> Result<*const sys::pinna_voice> {
        for Voice { name, embedding } in voices {
            let name = self.text(name)?;
            self.voices.push(sys::pinna_voice { name, embedding: embedding.as_ptr(), width: embedding.len() });
        }
        Ok(self.voices.as_ptr())
    }

    pub fn list(&mut self, texts: &[impl AsRef<str>]) -> Result<*const *const c_char> {
        let list = texts.iter().map(|text| self.text(text.as_ref())).collect::<Result<_>>()?;
        self.lists.push(list);
        Ok(self.lists[self.lists.len() - 1].as_ptr())
    }
}
