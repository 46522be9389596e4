//! The raw declarations of Pinna's C API, which `pinna.h` documents. Apps use the `pinna` crate instead.

#![no_std]
#![allow(non_camel_case_types)]

#[rustfmt::skip]
mod raw;

pub use raw::*;
