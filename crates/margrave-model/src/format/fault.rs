//! What can be wrong with a model file.

/// Why some bytes are not a model, or a model cannot become bytes.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("this is not a margrave model file; training writes one")]
    Foreign,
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
