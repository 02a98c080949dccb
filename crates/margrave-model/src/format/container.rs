//! The envelope of every kind of model: safetensors, one JSON header, a version and a checksum.

use std::collections::HashMap;

use safetensors::tensor::{Metadata, TensorInfo, TensorView};
use safetensors::{Dtype, SafeTensorError};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Fault;
use super::header::Header;

/// The format that this release writes, and the newest that it reads.
pub(super) const VERSION: u64 = 3;
/// The only metadata key: several would be written in a random order.
const KEY: &str = "margrave";
const CHECKSUM_BYTES: usize = 32;

/// A number that a tensor can hold.
pub(super) trait Element: Copy {
    const DTYPE: Dtype;
    fn encode(values: impl Iterator<Item = Self>) -> Vec<u8>;
    fn decode(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! element {
    ($($number:ty: $dtype:ident),+) => {$(
        impl Element for $number {
            const DTYPE: Dtype = Dtype::$dtype;
            fn encode(values: impl Iterator<Item = Self>) -> Vec<u8> {
                values.flat_map(Self::to_le_bytes).collect()
            }
            fn decode(bytes: &[u8]) -> Vec<Self> {
                bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes).collect()
            }
        }
    )+};
}
element!(f32: F32, f64: F64, u32: U32, u64: U64);

#[derive(Default)]
pub(super) struct Writer {
    tensors: Vec<(String, Dtype, Vec<u8>)>,
}

impl Writer {
    pub fn put<T: Element>(&mut self, name: &str, values: impl IntoIterator<Item = T>) {
        self.tensors.push((name.into(), T::DTYPE, T::encode(values.into_iter())));
    }

    pub fn put_sizes(&mut self, name: &str, sizes: &[usize]) {
        self.put(name, sizes.iter().map(|&size| size as u64));
    }

    /// Puts `prefix` before the names of the tensors that `write` adds.
    pub fn within<R>(&mut self, prefix: &str, write: impl FnOnce(&mut Self) -> R) -> R {
        let (first, result) = (self.tensors.len(), write(self));
        self.tensors[first..].iter_mut().for_each(|tensor| tensor.0.insert_str(0, prefix));
        result
    }

    pub fn finish(mut self, header: &Header) -> Result<Vec<u8>, Fault> {
        let unstorable =
            |error: &dyn std::error::Error| Fault::Unstorable(format!("this header ({error})"));
        let json = serde_json::to_string(header).map_err(|error| unstorable(&error))?;
        // Tensors are laid out from the widest type to the narrowest, so this one ends the file.
        self.tensors.push(("checksum".into(), Dtype::U8, vec![0; CHECKSUM_BYTES]));
        let mut bytes = self.serialize(json).map_err(|error| unstorable(&error))?;
        let end = bytes.len() - CHECKSUM_BYTES;
        let checksum = Sha256::digest(&bytes[..end]);
        bytes[end..].copy_from_slice(&checksum);
        Ok(bytes)
    }

    fn serialize(&self, json: String) -> Result<Vec<u8>, SafeTensorError> {
        let mut views = Vec::new();
        for (name, dtype, bytes) in &self.tensors {
            let length = bytes.len() / (dtype.bitsize() / 8);
            views.push((name, TensorView::new(*dtype, vec![length], bytes)?));
        }
        safetensors::serialize(views, Some(HashMap::from([(KEY.into(), json)])))
    }
}

pub(super) struct Reader<'a> {
    layout: Metadata,
    /// What the names of its tensors begin with.
    prefix: String,
    data: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<(Header, Self), Fault> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let damaged = |cause: &str| Fault::Damaged(cause.into());
        let unreadable = |_| damaged("its header cannot be read");

        // The envelope is opened by hand to tell a foreign file from one that is cut short.
        let (length, rest) = bytes.split_first_chunk().ok_or(Fault::Foreign)?;
        let opening = format!(r#"{{"__metadata__":{{"{KEY}":"#);
        if !rest.starts_with(opening.as_bytes()) {
            return Err(Fault::Foreign);
        }
        let (layout, data) = (usize::try_from(u64::from_le_bytes(*length)).ok())
            .and_then(|length| rest.split_at_checked(length))
            .ok_or_else(|| damaged("it is cut short"))?;
        let layout: Metadata = serde_json::from_slice(layout).map_err(unreadable)?;
        let json =
            layout.metadata().as_ref().and_then(|keys| keys.get(KEY)).ok_or(Fault::Foreign)?;

        // The version comes first, since a later format may have another checksum.
        let version = serde_json::from_str::<Versioned>(json).map_err(unreadable)?.format_version;
        if version > VERSION {
            return Err(Fault::Newer(format!("format {version}; this release reads {VERSION}")));
        }
        if data.len() < layout.data_len() {
            return Err(damaged("it is cut short"));
        }
        let (content, checksum) = bytes.split_at(bytes.len().saturating_sub(CHECKSUM_BYTES));
        if Sha256::digest(content)[..] != *checksum {
            return Err(damaged("its checksum does not match its content"));
        }
        // The file is as it was written, so what is not understood came with a later release.
        let header = serde_json::from_str(json).map_err(|error| Fault::Newer(error.to_string()))?;
        Ok((header, Self { layout, prefix: String::new(), data }))
    }

    /// The tensors whose names begin with `prefix`.
    pub fn within(&self, prefix: &str) -> Self {
        Self { layout: self.layout.clone(), prefix: format!("{}{prefix}", self.prefix), ..*self }
    }

    fn info<T: Element>(&self, name: &str) -> Option<&TensorInfo> {
        self.layout.info(&format!("{}{name}", self.prefix)).filter(|info| info.dtype == T::DTYPE)
    }

    pub fn holds<T: Element>(&self, name: &str) -> bool {
        self.info::<T>(name).is_some()
    }

    pub fn get<T: Element>(&self, name: &str) -> Result<Vec<T>, Fault> {
        let info = self.info::<T>(name);
        info.and_then(|info| self.data.get(info.data_offsets.0..info.data_offsets.1))
            .map(T::decode)
            .ok_or_else(|| Fault::Damaged(format!("it has no {} tensor {name}", T::DTYPE)))
    }

    pub fn get_exactly<T: Element>(&self, name: &str, length: usize) -> Result<Vec<T>, Fault> {
        Some(self.get(name)?)
            .filter(|values| values.len() == length)
            .ok_or_else(|| Fault::Damaged(format!("the tensor {name} has the wrong length")))
    }

    pub fn get_sizes(&self, name: &str) -> Result<Vec<usize>, Fault> {
        (self.get::<u64>(name)?.into_iter().map(usize::try_from))
            .collect::<Result<_, _>>()
            .map_err(|_| Fault::Damaged(format!("the tensor {name} is too large for this machine")))
    }
}
