//! What a model does with an error bar for each value: it shrinks noisy values towards what the other
//! rows make likely, or takes the logarithms of the errors as further features, or both.

use std::convert::Infallible;
use std::hash::Hash;

use super::mixture::{Mixture, Reading, WIDEST};
use super::{ColumnScale, Encoding, Matrix};
use crate::error::Result;

/// What the data's error bars do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorsMode {
    /// Nothing.
    None,
    /// Each value becomes the mean of its true value, given the whole row and its error bars.
    Shrink,
    /// The logarithm of each error bar becomes a feature.
    Add,
    /// Both of those.
    #[default]
    Both,
}

impl ErrorsMode {
    pub(super) fn shrinks(self) -> bool {
        matches!(self, Self::Shrink | Self::Both)
    }

    pub(super) fn adds(self) -> bool {
        matches!(self, Self::Add | Self::Both)
    }
}

/// A learned [`ErrorsMode`].
#[derive(Clone, Debug, PartialEq)]
pub struct ErrorBars {
    /// What it does.
    pub mode: ErrorsMode,
    /// The feature of each of the last columns.
    pub of: Vec<usize>,
    /// For each feature that has any, in their order: its least positive, its median and its largest
    /// error in training.
    pub sizes: Vec<[f64; 3]>,
    /// If it adds, the scale of each logarithm.
    pub log_scales: Vec<ColumnScale>,
    /// If it shrinks, some features and the mixture for their scaled values.
    pub mixtures: Vec<(Vec<usize>, Mixture)>,
}

/// Where a feature lies among the encoded columns, and how it is scaled there.
pub type ScaledColumn<'a> = (usize, Option<&'a ColumnScale>);

impl ErrorBars {
    /// All but the scales of the logarithms. `rows` have positive weights.
    pub(super) fn learn(
        mode: ErrorsMode,
        encoding: &Encoding,
        (rows, weights): (&Matrix, &[f64]),
        scaled_columns: &[ScaledColumn],
    ) -> Self {
        let (sizes, log_scales, mixtures) = (Vec::new(), Vec::new(), Vec::new());
        let mut bars = Self { mode, of: encoding.errors.clone(), sizes, log_scales, mixtures };
        let measured = bars.measured(rows.columns());
        for (_, columns) in &measured {
            let mut all = Vec::from_iter(
                (0..rows.rows())
                    .map(|row| given_size(rows, row, columns))
                    .filter(|size| size.is_finite()),
            );
            all.sort_unstable_by(f64::total_cmp);
            let least = all.iter().copied().find(|&size| size > 0.0).unwrap_or(1.0);
            bars.sizes.push([
                least,
                all.get(all.len() / 2).copied().unwrap_or(0.0),
                all.last().map_or(least, |last| last.max(least)),
            ]);
        }
        let is_measured =
            |feature: &usize| measured.binary_search_by_key(feature, |each| each.0).is_ok();
        let is_ordinary =
            |feature: &usize| !encoding.vectors.iter().any(|vector| vector.contains(feature));
        let numeric: Vec<usize> = (0..scaled_columns.len())
            .filter(|feature| {
                mode.shrinks()
                    && !encoding.categorical.contains(feature)
                    && (is_measured(feature) || is_ordinary(feature))
            })
            .collect();
        let width = numeric.len().div_ceil(numeric.len().div_ceil(WIDEST).max(1)).max(1);
        for features in numeric.chunks(width).filter(|features| features.iter().any(is_measured)) {
            let readings = bars.readings(rows, features, scaled_columns);
            let learn = || Ok::<_, Infallible>(Mixture::learn(&readings, weights, features.len()));
            let numbers = readings.as_flattened().iter().chain(weights);
            let source = |hasher: &mut _| numbers.for_each(|own| own.to_bits().hash(hasher));
            let Ok(mixture) = encoding.memo.get_or_learn(source, learn);
            bars.mixtures.push((features.to_vec(), mixture));
        }
        bars
    }

    /// Each feature that has error bars, and where those lie among so many columns.
    pub fn measured(&self, columns: usize) -> Vec<(usize, Vec<usize>)> {
        let mut pairs = Vec::from_iter(self.of.iter().copied().zip(columns - self.of.len()..));
        pairs.sort_unstable();
        pairs
            .chunk_by(|a, b| a.0 == b.0)
            .map(|own| (own[0].0, own.iter().map(|pair| pair.1).collect()))
            .collect()
    }

    pub(super) fn is_sound(&self, columns: usize) -> bool {
        let Some(features) = columns.checked_sub(self.of.len()) else { return false };
        let count = self.measured(columns).len();
        let fits = |(own, mixture): &(Vec<usize>, Mixture)| {
            mixture.is_sound()
                && own.len() == mixture.units.len()
                && own.iter().all(|&at| at < features)
        };
        self.of.iter().all(|&at| at < features)
            && self.sizes.len() == count
            && self.sizes.iter().all(|&[least, _, most]| least > 0.0 && least <= most)
            && self.log_scales.len() == if self.mode.adds() { count } else { 0 }
            && self.log_scales.iter().all(ColumnScale::is_valid)
            && self.mixtures.iter().all(fits)
    }

    /// The error of a row's value: infinite if the value is missing, and the usual if only the error is.
    fn size(
        &self,
        rows: &Matrix,
        row: usize,
        at: usize,
        (feature, columns): &(usize, Vec<usize>),
    ) -> f64 {
        match given_size(rows, row, columns) {
            _ if rows.get(row, *feature).is_nan() => f64::INFINITY,
            size if size.is_nan() => self.sizes[at][1],
            size => size,
        }
    }

    /// The logarithms of the errors, held to the range of those in training.
    pub(super) fn logs(&self, rows: &Matrix) -> Result<Matrix<'static>> {
        let (measured, mut logs) = (self.measured(rows.columns()), Vec::new());
        for row in 0..rows.rows() {
            let log = |(at, own)| {
                self.size(rows, row, at, own).clamp(self.sizes[at][0], self.sizes[at][2]).ln()
            };
            logs.extend(measured.iter().enumerate().map(log));
        }
        Matrix::dense(logs, rows.rows(), measured.len())
    }

    /// These features of each row, scaled. An error is carried through as half of the scaled interval.
    fn readings(
        &self,
        rows: &Matrix,
        features: &[usize],
        scaled_columns: &[ScaledColumn],
    ) -> Vec<Reading> {
        let measured = self.measured(rows.columns());
        let places = Vec::from_iter(
            features
                .iter()
                .map(|feature| measured.binary_search_by_key(feature, |each| each.0).ok()),
        );
        let read = |row: usize, feature: usize, place: Option<usize>| {
            let (value, size) = (
                rows.get(row, feature),
                place.map_or(0.0, |at| self.size(rows, row, at, &measured[at])),
            );
            match scaled_columns[feature].1 {
                _ if value.is_nan() || size.is_infinite() => [0.0, f64::INFINITY],
                Some(scale) => [
                    scale.apply(value),
                    (scale.apply(value + size) - scale.apply(value - size)) / 2.0,
                ],
                None => [value, size],
            }
        };
        let cells = (0..rows.rows()).flat_map(|row| {
            features.iter().zip(&places).map(move |(&feature, &place)| (row, feature, place))
        });
        cells.map(|(row, feature, place)| read(row, feature, place)).collect()
    }

    /// What becomes of the `scaled` features of these rows.
    pub(super) fn apply(
        &self,
        rows: &Matrix,
        scaled: &Matrix,
        scaled_columns: &[ScaledColumn],
    ) -> Result<Matrix<'static>> {
        let (own, logs) = (scaled.columns(), self.logs(rows)?);
        let width = own + self.log_scales.len();
        let mut values = vec![0.0; rows.rows() * width];
        for (row, out) in values.chunks_mut(width.max(1)).enumerate() {
            scaled.copy_row(row, &mut out[..own]);
            self.log_scales
                .iter()
                .enumerate()
                .for_each(|(at, scale)| out[own + at] = scale.apply(logs.get(row, at)));
        }
        for (features, mixture) in &self.mixtures {
            let mut readings = self.readings(rows, features, scaled_columns);
            mixture.shrink(&mut readings);
            for (readings, out) in readings.chunks(features.len()).zip(values.chunks_mut(width)) {
                features
                    .iter()
                    .zip(readings)
                    .for_each(|(&feature, reading)| out[scaled_columns[feature].0] = reading[0]);
            }
        }
        Matrix::dense(values, rows.rows(), width)
    }
}

/// The mean size of those of a row's error bars that are there.
fn given_size(rows: &Matrix, row: usize, columns: &[usize]) -> f64 {
    let given =
        || columns.iter().map(|&column| rows.get(row, column).abs()).filter(|size| !size.is_nan());
    given().sum::<f64>() / given().count() as f64
}
