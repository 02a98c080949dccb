//! How much the held-out error rises when some columns are shuffled among the rows (Breiman, 2001).

use std::collections::BTreeSet;

use super::cross_validation::check_splits;
use super::{CrossValidation, Gain, HeldOut, Learner, Score, Split};
use crate::data::{Dataset, Matrix};
use crate::error::{Error, Result};
use crate::folds::Random;
use crate::run::RunOptions;
use crate::svm::Shuffle;

/// The rows are shuffled again until about so many have been predicted, but at most so often.
const SHUFFLED: (usize, usize) = (10_000, 10);
/// No more held-out rows are used: the standard errors are small by then.
const MOST_ROWS: usize = 20_000;
/// Groups are shuffled in batches whose predictions have about so many numbers.
const BATCH: usize = 1 << 23;
/// Correcting a prediction for a group is quicker than a new one if there are so many times its columns.
const NARROW: usize = 24;

impl<L: Learner> CrossValidation<L> {
    /// For each group of columns, what it gains: the rise in the unweighted error when its values are
    /// shuffled together among the held-out rows. The candidate is trained once on each split, and
    /// a large table uses only the first splits.
    pub fn importance(
        &self,
        candidate: &L,
        (data, splits): (&Dataset, &[Split]),
        groups: &[Vec<usize>],
        seed: u64,
        options: &RunOptions,
    ) -> Result<Vec<Gain>> {
        check_splits(splits, data.rows())?;
        if let Some(column) =
            groups.iter().flatten().find(|&&column| column >= data.features().columns())
        {
            return Err(Error::Data(format!(
                "a group names column {column}, but there are {}, counted from 0",
                data.features().columns()
            )));
        }
        let used = splits.iter().take((MOST_ROWS / splits[0].test.len()).max(1));
        let splits = Vec::from_iter(used.map(|split| {
            Split::new(split.train.clone(), data.scored_sample(&split.test, MOST_ROWS))
        }));
        let fold = |split: &Split| Fold::new(&self.fix(candidate.clone()), data, split, options);
        let mut folds = splits.iter().map(fold).collect::<Result<Vec<Fold<L>>>>()?;
        let (scorer, rows) = (
            self.scorer(data, &splits),
            splits.iter().map(|split| split.test.len()).sum::<usize>(),
        );
        let score = |held_out: Vec<HeldOut>| {
            Ok::<_, Error>(scorer.score(held_out.into_iter().map(Ok).collect())?.unweighted)
        };
        let intact = score(
            folds.iter().map(|fold| fold.predict(&fold.rows, options)).collect::<Result<_>>()?,
        )?;
        let repeats = SHUFFLED.0.div_ceil(usize::max(rows, 1)).min(SHUFFLED.1);
        for mut random in (0..repeats).map(|repeat| Random::new(Some(seed), repeat as u64)) {
            for fold in &mut folds {
                let mut order = Vec::from_iter(0..fold.rows.rows());
                random.shuffle(&mut order);
                fold.orders.push(order);
            }
        }
        let (numbers, mut gains) = (repeats * rows * (data.class_sizes().len() + 2), Vec::new());
        for batch in groups.chunks((BATCH / numbers.max(1)).max(1)) {
            let shuffled =
                folds.iter_mut().map(|fold| Ok(fold.shuffled(batch, options)?.into_iter()));
            let mut shuffled = shuffled.collect::<Result<Vec<_>>>()?;
            for _ in batch {
                let next = |_| score(shuffled.iter_mut().filter_map(Iterator::next).collect());
                let scores = (0..repeats).map(next).collect::<Result<Vec<Score>>>()?;
                gains.push(intact.gain_over(&Score::mean(&scores)));
            }
        }
        Ok(gains)
    }
}

/// A model, and the rows that it has not seen.
struct Fold<L: Learner> {
    model: L::Model,
    rows: Matrix<'static>,
    /// For each repeat, the row from which each takes its shuffled values.
    orders: Vec<Vec<usize>>,
    /// The rows once more, if a group has had to be shuffled among them and put back.
    values: Vec<f64>,
}

impl<L: Learner> Fold<L> {
    fn new(candidate: &L, data: &Dataset, split: &Split, options: &RunOptions) -> Result<Self> {
        let model = candidate
            .fit(&data.select(&split.train), options)
            .map_err(|error| error.renumbered(&split.train))?;
        let rows = data.features().select(&split.test);
        Ok(Self { model, rows, orders: Vec::new(), values: Vec::new() })
    }

    fn predict(&self, rows: &Matrix, options: &RunOptions) -> Result<HeldOut> {
        Ok(HeldOut::new(L::predict(&self.model, rows, options)?, L::status(&self.model)))
    }

    /// For each group, each repeat's predictions.
    fn shuffled(&mut self, groups: &[Vec<usize>], options: &RunOptions) -> Result<Vec<HeldOut>> {
        let (rows, width) = (self.rows.rows(), self.rows.columns());
        let is_narrow = |shuffle: &Shuffle| NARROW * shuffle.0.len() <= width;
        let all = Vec::from_iter(
            groups
                .iter()
                .flat_map(|group| self.orders.iter().map(move |order| (&group[..], &order[..]))),
        );
        let narrow = Vec::from_iter(all.iter().copied().filter(is_narrow));
        let corrected = match narrow[..] {
            [] => None,
            _ => L::predict_shuffled(&self.model, &self.rows, &narrow, options)?,
        };
        let (mut corrected, mut results) = (corrected.into_iter().flatten(), Vec::new());
        for shuffle @ (group, order) in all {
            if let Some(predicted) = is_narrow(&shuffle).then(|| corrected.next()).flatten() {
                results.push(HeldOut::new(predicted, L::status(&self.model)));
                continue;
            }
            if self.rows.sparsity().is_some() {
                results.push(self.predict(&sparse_shuffle(&self.rows, shuffle)?, options)?);
                continue;
            }
            if self.values.is_empty() {
                self.values = vec![0.0; rows * width];
                let lines = self.values.chunks_mut(width.max(1));
                lines.enumerate().for_each(|(row, out)| self.rows.copy_row(row, out));
            }
            fill(&mut self.values, &self.rows, group, order.iter().copied());
            results.push(self.predict(&Matrix::dense(&self.values, rows, width)?, options)?);
            fill(&mut self.values, &self.rows, group, 0..rows);
        }
        Ok(results)
    }
}

fn fill(values: &mut [f64], rows: &Matrix, group: &[usize], sources: impl Iterator<Item = usize>) {
    for (out, source) in values.chunks_mut(rows.columns().max(1)).zip(sources) {
        group.iter().for_each(|&column| out[column] = rows.get(source, column));
    }
}

/// Sparse rows may be too wide to write out.
fn sparse_shuffle(rows: &Matrix, (group, order): Shuffle) -> Result<Matrix<'static>> {
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    let group = BTreeSet::from_iter(group);
    for (row, &source) in order.iter().enumerate() {
        for (from, is_shuffled) in [(row, false), (source, true)] {
            rows.for_each_entry(from, |column, value| {
                if group.contains(&column) == is_shuffled {
                    indices.push(column as u32);
                    values.push(value);
                }
            });
        }
        starts.push(values.len());
    }
    Matrix::sparse(starts, indices, values, rows.columns())
}
