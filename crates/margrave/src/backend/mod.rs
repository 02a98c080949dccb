//! Kernel values in bulk, for training and for prediction.

mod cpu;

pub(crate) use cpu::*;
