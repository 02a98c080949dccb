//! The model file, which `docs/file-formats.md` describes.

mod container;
mod features;
mod header;
mod kinds;
mod perceptron;
mod svm;

use std::path::Path;

use margrave::{PerceptronModel, SvmModel};

use self::container::{Reader, Writer};
use self::header::{Header, Input, Learner};
pub use self::kinds::Model;
use crate::convert::is_libsvm;
use crate::error::{Error, Result};
use crate::output::write_atomically;
use crate::query::Schema;

/// A model, with what is known of the data that it expects.
#[derive(Debug)]
pub struct ModelFile {
    /// The model.
    pub model: Model,
    /// The names of its features and label.
    pub schema: Schema,
}

/// Why some bytes are not a model, or a model cannot become bytes.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("this is not a margrave model file; training writes one")]
    Foreign,
    #[error("this model is in LIBSVM's format; `convert` makes a margrave model of it")]
    Libsvm,
    #[error("the model file is damaged: {0}; restore it from a copy, or train again")]
    Damaged(String),
    #[error("the model file is from a newer margrave ({0}); upgrade to open it")]
    Newer(String),
    #[error("a model with {0} cannot be written to a file")]
    Unstorable(String),
}

impl From<margrave::Error> for Fault {
    fn from(error: margrave::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl ModelFile {
    /// The number of features that the model was trained on.
    pub fn features(&self) -> usize {
        self.model.features()
    }

    /// Reads a model file.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, cause))?;
        Self::decode(&bytes).map_err(|fault| Error::at(path.display(), fault))
    }

    /// Writes a model file. An earlier file of that name stays whole unless this succeeds.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, &self.to_bytes()?)
    }

    /// Reads the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes).map_err(|fault| Error::at("the stored model", fault))
    }

    /// The content of the model's file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.encode().map_err(|fault| Error::Usage(fault.to_string()))
    }

    fn encode(&self) -> Result<Vec<u8>, Fault> {
        if !self.schema_fits() {
            return Err(Fault::Unstorable("feature names that do not match its features".into()));
        }
        let mut tensors = Writer::default();
        let Schema { features, label, first_index, categories } = self.schema.clone();
        let categories = categories.into_iter().collect();
        let header = Header {
            format_version: container::VERSION,
            input: Input { feature_names: features, label_name: label, first_index, categories },
            model: match &self.model {
                Model::Svm(model) => Learner::Svm(svm::write(model.parts(), &mut tensors)?),
                Model::Perceptron(model) => {
                    Learner::Perceptron(perceptron::write(model.parts(), &mut tensors)?)
                }
            },
        };
        tensors.finish(&header)
    }

    fn decode(bytes: &[u8]) -> Result<Self, Fault> {
        if is_libsvm(bytes) {
            return Err(Fault::Libsvm);
        }
        let (Header { input, model, .. }, tensors) = Reader::open(bytes)?;
        let model = match model {
            Learner::Svm(stored) => SvmModel::from_parts(svm::read(stored, &tensors)?)?.into(),
            Learner::Perceptron(stored) => {
                PerceptronModel::from_parts(perceptron::read(stored, &tensors)?)?.into()
            }
        };
        let Input { feature_names: features, label_name: label, first_index, categories } = input;
        let categories = categories.into_iter().collect();
        Self { model, schema: Schema { features, label, first_index, categories } }.checked()
    }

    pub(crate) fn checked(self) -> Result<Self, Fault> {
        match self.schema_fits() {
            true => Ok(self),
            false => Err(Fault::Damaged("its input does not match its features".into())),
        }
    }

    fn schema_fits(&self) -> bool {
        self.schema.features.as_ref().is_none_or(|names| names.len() == self.features())
            && self
                .schema
                .categories
                .keys()
                .all(|&at| self.schema.features.is_some() && at < self.features())
            && self.schema.first_index.is_none_or(|index| index <= 1)
    }
}
