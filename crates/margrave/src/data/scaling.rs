//! Puts features on one scale, learned from the training rows and stored with the model.

use std::ops::Range;

use super::error_bars::ScaledColumn;
use super::precision::blurs_in_f32;
use super::{
    ColumnScale, Columns, Dataset, Encoder, Encoding, ErrorBars, ErrorsMode, Matrix, Warps,
    quantiles,
};
use crate::error::{Error, Result};

/// Sparse data with more columns than this is scaled without filling in its zeros.
const WIDEST_DENSIFIED: usize = 1024;

/// How features are scaled before the kernel sees them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scaling {
    /// Features are used as given.
    #[default]
    None,
    /// Each column gets mean 0 and standard deviation 1. Sparse data with over 1,024 columns is
    /// not centred, so that it stays sparse.
    Standard,
    /// Each value becomes its rank in the training column, spread over ±√3, which tames heavy
    /// tails. In sparse data with over 1,024 columns, ranks count from that of 0.
    Quantile,
    /// As `Standard`, but the coordinates of a vector, such as an embedding, share one divisor, so its
    /// geometry stays. It then varies as much as the ordinary columns together, or else as one. Where
    /// no vector is declared, all the numeric columns are one.
    Whole,
}

/// A learned [`Scaling`], after a learned encoding. Columns that it does not list pass through unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaler {
    /// Applied first. The columns that stand for categories are not scaled.
    pub encoder: Encoder,
    /// Applied after the scaling, if the rows end in error bars.
    pub errors: Option<ErrorBars>,
    /// Applied last, if feature weights were learned.
    pub warps: Option<Warps>,
    /// Whether rounding to f32 would blur a column of the training rows. Only a model that keeps
    /// neither rows nor scales notes this.
    pub needs_doubles: bool,
    scaling: Scaling,
    columns: Columns,
    scales: Vec<ColumnScale>,
}

impl Scaler {
    /// Rebuilds a scaler from its [`scaling`](Self::scaling) and [`columns`](Self::columns).
    pub fn new(scaling: Scaling, columns: Vec<(u32, ColumnScale)>) -> Result<Self> {
        if let Some((column, _)) = columns.iter().find(|(_, scale)| !scale.is_valid()) {
            return Err(Error::Data(format!(
                "column {column} cannot be scaled: its values are too large; divide them first"
            )));
        }
        if !columns.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Error::Data("the scaled columns are not in ascending order".into()));
        }
        let (listed, scales) = columns.into_iter().unzip();
        Ok(Self {
            encoder: Encoder::default(),
            errors: None,
            warps: None,
            needs_doubles: false,
            scaling,
            columns: Columns::new(listed),
            scales,
        })
    }

    /// Without the centres that lie within a spread of 0. One huge value, such as a file's code for a
    /// gap, moves the mean so far that subtracting it would round all others together.
    pub(crate) fn without_needless_centres(mut self) -> Self {
        for scale in self.scales.iter_mut().filter(|_| self.errors.is_none()) {
            if let ColumnScale::Affine { centre, spread } = scale
                && centre.abs() < *spread
            {
                *centre = 0.0;
            }
        }
        self
    }

    /// The kind of scaling.
    pub fn scaling(&self) -> Scaling {
        self.scaling
    }

    /// Without a [`Scaling`], a fit may still have divided some columns. This is that division, or
    /// its inverse.
    pub(crate) fn damping(&self, inverse: bool) -> Option<Self> {
        let mut damping =
            (self.scaling == Scaling::None && !self.scales.is_empty()).then(|| self.clone())?;
        for scale in damping.scales.iter_mut().filter(|_| inverse) {
            if let ColumnScale::Affine { spread, .. } = scale {
                *spread = spread.recip();
            }
        }
        Some(damping)
    }

    /// The scaled columns, in ascending order.
    pub fn columns(&self) -> impl Iterator<Item = (u32, &ColumnScale)> {
        self.columns.listed().iter().copied().zip(&self.scales)
    }

    /// Learns from the rows of positive weight, each counted as that many copies.
    pub(crate) fn learn(
        (scaling, mode): (Scaling, ErrorsMode),
        data: &Dataset,
        weights: &[f64],
    ) -> Result<Self> {
        if data.encoding.errors.is_empty() {
            return Self::learn_values(scaling, (data.features(), &data.encoding), weights);
        }
        let present = Vec::from_iter((0..data.rows()).filter(|&row| weights[row] > 0.0));
        let (rows, weights) = (
            data.features().select(&present),
            Vec::from_iter(present.iter().map(|&row| weights[row])),
        );
        let values = rows.select_columns(&Vec::from_iter(0..data.value_columns()));
        // Error bars that go unused must leave the values as they would be without any.
        let mut encoding = data.encoding.clone();
        encoding.errors.retain(|_| mode != ErrorsMode::None);
        let scaler = Self::learn_values(scaling, (&values, &encoding), &weights)?;
        let mut bars =
            ErrorBars::learn(mode, &data.encoding, (&rows, &weights), &scaler.scaled_columns());
        if mode.adds() {
            let kind = if scaling == Scaling::Quantile { scaling } else { Scaling::Standard };
            bars.log_scales = Self::learn_columns(kind, &bars.logs(&rows)?, &weights)?.scales;
        }
        Ok(Self { errors: Some(bars), ..scaler })
    }

    /// Sets [`needs_doubles`](Self::needs_doubles).
    pub(crate) fn noting_precision(self, features: &Matrix) -> Self {
        Self { needs_doubles: self.scales.is_empty() && blurs_in_f32(features), ..self }
    }

    /// What its error bars do.
    pub fn errors_mode(&self) -> ErrorsMode {
        self.errors.as_ref().map_or(ErrorsMode::None, |bars| bars.mode)
    }

    /// The number of last columns that are error bars.
    pub fn error_columns(&self) -> usize {
        self.errors.as_ref().map_or(0, |bars| bars.of.len())
    }

    /// Where each feature that the encoder knows comes to lie, and its scale.
    pub fn scaled_columns(&self) -> Vec<ScaledColumn<'_>> {
        let column =
            |place: usize| (place, self.columns.slot(place).map(|slot| &self.scales[slot]));
        let widths = self.encoder.0.iter().map(|code| code.width());
        widths.scan(0, |end, width| Some(column(std::mem::replace(end, *end + width)))).collect()
    }

    /// The columns that it makes of a feature, other than through an error bar.
    pub(crate) fn span(&self, feature: usize) -> Range<usize> {
        let weighted = |place: usize| {
            let before =
                |warps: &Warps| warps.0.partition_point(|own| (own.column as usize) < place);
            self.warps.as_ref().map_or(place, before)
        };
        weighted(self.encoder.place(feature))..weighted(self.encoder.place(feature + 1))
    }

    /// If feature weights were learned, the share of the distance between rows that each of so many
    /// `features` has, with that of its error bars.
    pub fn feature_weights(&self, features: usize) -> Option<Vec<f64>> {
        let (Warps(warps), values) = (self.warps.as_ref()?, features - self.error_columns());
        let of_feature =
            |feature| warps[self.span(feature)].iter().fold(0.0, |sum, own| sum + own.share);
        let mut shares = Vec::from_iter((0..values).map(of_feature));
        let measured = self.errors.as_ref().map_or(Vec::new(), |bars| bars.measured(features));
        for warp in warps {
            let logarithm = (warp.column as usize).checked_sub(self.encoder.place(values));
            logarithm.into_iter().for_each(|at| shares[measured[at].0] += warp.share);
        }
        Some(shares)
    }

    /// Fails if the rows hold a value that it cannot take.
    pub(crate) fn check(&self, rows: &Matrix) -> Result<()> {
        rows.check_values(self.encoder.imputes(), self.error_columns())
    }

    /// Fails if the rows lack their error bars, where `wanted` columns would include them.
    pub(crate) fn check_errors(&self, rows: &Matrix, wanted: usize) -> Result<()> {
        match self.error_columns() {
            errors if errors > 0 && rows.columns() != wanted => Err(Error::Data(format!(
                "the rows have {} columns, but the model needs {} features and then {errors} error bars; give `errors` as in training",
                rows.columns(),
                wanted - errors
            ))),
            _ => Ok(()),
        }
    }

    fn learn_values(
        scaling: Scaling,
        (features, encoding): (&Matrix, &Encoding),
        weights: &[f64],
    ) -> Result<Self> {
        let encoder = Encoder::learn(encoding, features, weights);
        let (encoded, is_indicator) =
            (encoder.apply(features)?, Vec::from_iter(encoder.is_indicator()));
        let plain = match scaling {
            Scaling::Whole => {
                Self::new(scaling, as_wholes((features, encoding), (&encoder, &encoded), weights))?
            }
            _ => Self::learn_columns(scaling, &encoded, weights)?,
        };
        let scaled =
            plain.columns().filter(|(column, _)| is_indicator.get(*column as usize) != Some(&true));
        Ok(Self {
            encoder,
            ..Self::new(scaling, scaled.map(|(column, scale)| (column, scale.clone())).collect())?
        })
    }

    /// The columns that it makes of so many, or `None` if it is for others.
    pub(crate) fn width(&self, columns: usize) -> Option<usize> {
        let width = self.unweighted_width(columns)?;
        self.warps.as_ref().map_or(Some(width), |own| own.are_sound(width).then_some(own.0.len()))
    }

    /// The same, before any feature weights.
    pub fn unweighted_width(&self, columns: usize) -> Option<usize> {
        let values = columns.checked_sub(self.error_columns())?;
        let width = self
            .encoder
            .width(values)
            .filter(|&width| self.columns().all(|(column, _)| (column as usize) < width))?;
        let Some(bars) = &self.errors else { return Some(width) };
        let is_numeric = |&feature: &usize| self.encoder.0[feature].categories.is_none();
        let is_sound = self.encoder.0.len() == values
            && bars.is_sound(columns)
            && bars.mixtures.iter().flat_map(|each| &each.0).all(is_numeric);
        is_sound.then(|| width + bars.log_scales.len())
    }

    pub(super) fn learn_columns(
        scaling: Scaling,
        features: &Matrix,
        weights: &[f64],
    ) -> Result<Self> {
        let centred = is_centred(features);
        let columns = match scaling {
            Scaling::None => Vec::new(),
            Scaling::Standard | Scaling::Whole => {
                moments(features, weights).into_iter().map(affine).collect()
            }
            Scaling::Quantile => quantiles::learn(features, weights, centred),
        };
        Self::new(scaling, columns)
    }

    pub(crate) fn apply<'a>(&self, features: &'a Matrix) -> Result<Matrix<'a>> {
        let scaled = self.apply_unweighted(features)?;
        match &self.warps {
            Some(warps) => warps.apply(&scaled),
            None => Ok(scaled),
        }
    }

    /// All but the feature weights.
    pub(crate) fn apply_unweighted<'a>(&self, features: &'a Matrix) -> Result<Matrix<'a>> {
        if let Some(bars) = &self.errors {
            let values =
                features.select_columns(&Vec::from_iter(0..features.columns() - bars.of.len()));
            return bars.apply(
                features,
                &self.scale(&self.encoder.apply(&values)?)?,
                &self.scaled_columns(),
            );
        }
        let encoded = self.encoder.apply(features)?;
        if self.scales.is_empty() { Ok(encoded) } else { self.scale(&encoded) }
    }

    pub(crate) fn scale(&self, features: &Matrix) -> Result<Matrix<'static>> {
        let scaled = |column: usize, value: f64| match self.columns.slot(column) {
            Some(slot) => self.scales[slot].apply(value),
            None => value,
        };
        let Some((_, indices)) = features.sparsity() else {
            let mut values = Vec::with_capacity(features.stored());
            for row in 0..features.rows() {
                features.for_each_entry(row, |column, value| values.push(scaled(column, value)));
            }
            return Matrix::dense(values, features.rows(), features.columns());
        };
        let moved_zeros: Vec<(u32, f64)> = (self.columns())
            .map(|(column, scale)| (column, scale.apply(0.0)))
            .filter(|&(_, zero)| zero != 0.0)
            .collect();
        let mut row_starts = vec![0];
        let mut entries = Vec::with_capacity(indices.len());
        for row in 0..features.rows() {
            let mut zeros = moved_zeros.iter().copied().peekable();
            features.for_each_entry(row, |column, value| {
                entries.extend(std::iter::from_fn(|| zeros.next_if(|z| (z.0 as usize) < column)));
                zeros.next_if(|zero| zero.0 as usize == column);
                entries.push((column as u32, scaled(column, value)));
            });
            entries.extend(zeros);
            row_starts.push(entries.len());
        }
        let width = features.columns().max(moved_zeros.last().map_or(0, |z| z.0 as usize + 1));
        let (indices, values): (Vec<u32>, Vec<f64>) = entries.into_iter().unzip();
        Matrix::sparse(row_starts, indices, values, width)
    }
}

fn is_centred(features: &Matrix) -> bool {
    features.sparsity().is_none() || features.columns() <= WIDEST_DENSIFIED
}

fn affine((column, centre, deviation): (u32, f64, f64)) -> (u32, ColumnScale) {
    (column, ColumnScale::Affine { centre, spread: if deviation == 0.0 { 1.0 } else { deviation } })
}

fn as_wholes(
    (features, encoding): (&Matrix, &Encoding),
    (encoder, encoded): (&Encoder, &Matrix),
    weights: &[f64],
) -> Vec<(u32, ColumnScale)> {
    let (mut columns, is_indicator) =
        (moments(encoded, weights), Vec::from_iter(encoder.is_indicator()));
    columns.retain(|column| is_indicator.get(column.0 as usize) != Some(&true));
    let (declared, all) = (&encoding.vectors, 0..features.columns());
    let vectors = if declared.is_empty() { std::slice::from_ref(&all) } else { declared };
    let ordinary = all.len().saturating_sub(vectors.iter().map(|vector| vector.len()).sum());
    for vector in vectors {
        let [start, end] = [vector.start, vector.end].map(|column| {
            let place = encoder.place(column);
            columns.partition_point(|column| (column.0 as usize) < place)
        });
        let total =
            columns[start..end].iter().fold(0.0, |total: f64, column| total.hypot(column.2));
        let variance = ordinary.min(vector.len()).max(1) as f64;
        columns[start..end].iter_mut().for_each(|column| column.2 = total / variance.sqrt());
    }
    columns.into_iter().map(affine).collect()
}

/// Each column, with the centre to take from it and its standard deviation.
fn moments(features: &Matrix, weights: &[f64]) -> Vec<(u32, f64, f64)> {
    let columns = Columns::covering(features);
    let mut moments = vec![Moments::default(); columns.len()];
    let mut total_weight = 0.0;
    for (row, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        total_weight += weight;
        features.for_each_entry(row, |column, value| {
            if let Some(slot) = columns.slot(column) {
                moments[slot].add(value, weight);
            }
        });
    }
    let finish = |(&column, mut moments): (&u32, Moments)| {
        moments.add(0.0, total_weight - moments.weight);
        (column, if is_centred(features) { moments.mean } else { 0.0 }, moments.deviation())
    };
    columns.listed().iter().zip(moments).map(finish).collect()
}

/// A running weighted mean and deviation (West's update), which no offset disturbs.
#[derive(Clone, Copy, Default)]
struct Moments {
    weight: f64,
    mean: f64,
    /// The squares are summed in units of the largest gap, so that none overflows or vanishes.
    unit: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64, weight: f64) {
        if weight <= 0.0 {
            return;
        }
        let (gap, before) = (value - self.mean, self.weight);
        self.weight += weight;
        let share = weight / self.weight;
        self.mean += gap * share;
        if before == 0.0 || gap == 0.0 {
            return;
        }
        if gap.abs() > self.unit {
            self.squares *= (self.unit / gap).powi(2);
            self.unit = gap.abs();
        }
        self.squares += (gap / self.unit).powi(2) * before * share;
    }

    fn deviation(&self) -> f64 {
        if self.squares == 0.0 { 0.0 } else { self.unit * (self.squares / self.weight).sqrt() }
    }
}
