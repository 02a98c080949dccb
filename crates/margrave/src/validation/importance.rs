//! How much the held-out error rises when some columns are shuffled among the rows (Breiman, 2001).

use super::cross_validation::check_splits;
use super::scorer::Scorer;
use super::tune::sample;
use super::{CrossValidation, Gain, HeldOut, Learner, Score, Split};
use crate::data::{Dataset, Matrix};
use crate::error::{Error, Result};
use crate::folds::Random;
use crate::run::RunOptions;

/// The rows are shuffled again until about so many have been predicted, but at most so often.
const SHUFFLED: (usize, usize) = (10_000, 10);
/// No more held-out rows are used: the standard errors are small by then.
const MOST_ROWS: usize = 20_000;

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
        let splits =
            Vec::from_iter(used.map(|split| {
                Split::new(split.train.clone(), sample(data, &split.test, MOST_ROWS))
            }));
        let fold = |split: &Split| Fold::new(&self.fix(candidate.clone()), data, split, options);
        let mut folds = splits.iter().map(fold).collect::<Result<Vec<Fold<L>>>>()?;
        let (scorer, rows) =
            (self.scorer(data, &splits), splits.iter().map(|split| split.test.len()).sum());
        let intact = score(&scorer, &mut folds, (&[], &mut Random::new(None, 0)), options)?;
        let gain = |group: &Vec<usize>| {
            let repeats = 0..SHUFFLED.0.div_ceil(usize::max(rows, 1)).min(SHUFFLED.1) as u64;
            let shuffled = repeats.map(|repeat| {
                score(&scorer, &mut folds, (group, &mut Random::new(Some(seed), repeat)), options)
            });
            Ok(intact.gain_over(&Score::mean(&shuffled.collect::<Result<Vec<Score>>>()?)))
        };
        groups.iter().map(gain).collect()
    }
}

fn score<L: Learner>(
    scorer: &Scorer,
    folds: &mut [Fold<L>],
    (group, random): (&[usize], &mut Random),
    options: &RunOptions,
) -> Result<Score> {
    Ok(scorer
        .score(folds.iter_mut().map(|fold| fold.predict(group, random, options)).collect())?
        .unweighted)
}

/// A model, and the rows that it has not seen.
struct Fold<L: Learner> {
    model: L::Model,
    rows: Matrix<'static>,
    /// The same values, among which a group is shuffled and then put back.
    values: Vec<f64>,
}

impl<L: Learner> Fold<L> {
    fn new(candidate: &L, data: &Dataset, split: &Split, options: &RunOptions) -> Result<Self> {
        let model = candidate
            .fit(&data.select(&split.train), options)
            .map_err(|error| error.renumbered(&split.train))?;
        let rows = data.features().select(&split.test);
        let mut values = vec![0.0; rows.rows() * rows.columns()];
        values
            .chunks_mut(rows.columns().max(1))
            .enumerate()
            .for_each(|(row, out)| rows.copy_row(row, out));
        Ok(Self { model, rows, values })
    }

    fn predict(
        &mut self,
        group: &[usize],
        random: &mut Random,
        options: &RunOptions,
    ) -> Result<HeldOut> {
        let (rows, width) = (self.rows.rows(), self.rows.columns());
        let mut order = Vec::from_iter(0..rows);
        random.shuffle(&mut order);
        self.fill(group, order.into_iter());
        let predicted =
            L::predict(&self.model, &Matrix::dense(&self.values, rows, width)?, options);
        self.fill(group, 0..rows);
        Ok(HeldOut::new(predicted?, L::status(&self.model)))
    }

    fn fill(&mut self, group: &[usize], sources: impl Iterator<Item = usize>) {
        for (out, source) in self.values.chunks_mut(self.rows.columns().max(1)).zip(sources) {
            group.iter().for_each(|&column| out[column] = self.rows.get(source, column));
        }
    }
}
