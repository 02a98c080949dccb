//! Kernel values one at a time, where no tile applies.

use super::{CustomKernel, Kernel};
use crate::data::{Matrix, Values};

#[derive(Debug)]
pub(super) enum Plain {
    Precomputed,
    Custom(CustomKernel),
    /// For sparse rows so far from their centre that the tile's squared norms would cancel.
    Gaussian {
        gamma: f64,
    },
}

impl Plain {
    pub fn new(kernel: &Kernel) -> Self {
        match kernel {
            Kernel::Precomputed => Self::Precomputed,
            Kernel::Custom(function) => Self::Custom(function.clone()),
            _ => Self::Gaussian { gamma: kernel.gamma().unwrap_or_default() },
        }
    }

    /// Calls `visit(position, k(row, others[position]))` for each of the other rows. With a
    /// precomputed kernel, `others` are columns of `features`.
    pub fn for_each_value(
        &self,
        (features, row): (&Matrix, usize),
        (other_features, others): (&Matrix, &[u32]),
        mut visit: impl FnMut(usize, f64),
    ) {
        let others = others.iter().map(|&other| other as usize).enumerate();
        match self {
            Self::Precomputed => match (features.sparsity(), features.values()) {
                (None, Values::F64(values)) => {
                    let values = &values[row * features.columns()..][..features.columns()];
                    others.for_each(|(position, other)| visit(position, values[other]));
                }
                _ => others.for_each(|(position, other)| visit(position, features.get(row, other))),
            },
            Self::Custom(function) => {
                let mut u = vec![0.0; features.columns()];
                let mut v = u.clone();
                features.copy_row(row, &mut u);
                for (position, other) in others {
                    other_features.copy_row(other, &mut v);
                    visit(position, function.0.evaluate(&u, &v));
                }
            }
            Self::Gaussian { gamma } => {
                let (mut own, mut scratch) = (Vec::new(), Vec::new());
                let u = features.nonzeros(row, &mut own);
                for (position, other) in others {
                    let v = other_features.nonzeros(other, &mut scratch);
                    visit(position, (-gamma * squared_distance(u, v)).exp());
                }
            }
        }
    }
}

fn squared_distance(mut u: &[(u32, f64)], mut v: &[(u32, f64)]) -> f64 {
    let mut total = 0.0;
    while let Some(column) = [u, v].iter().filter_map(|row| Some(row.first()?.0)).min() {
        let take = |row: &mut &[(u32, f64)]| match row.first() {
            Some(entry) if entry.0 == column => row.split_off_first().map_or(0.0, |entry| entry.1),
            _ => 0.0,
        };
        total += (take(&mut u) - take(&mut v)).powi(2);
    }
    total
}
