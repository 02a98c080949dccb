//! LIBSVM's text format, which `docs/file-formats.md` describes.

mod companion;
mod export;
mod import;
mod types;

pub(crate) use companion::Companion;
pub(crate) use export::text;
pub(crate) use import::{is_libsvm, model};
