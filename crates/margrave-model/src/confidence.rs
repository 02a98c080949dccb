//! How sure a tuned model is of each prediction.

use margrave::internal::Confidence;
use margrave::{Formulation, Label, Learner, Matrix, Predictions, RunOptions, Svm};

use crate::error::Result;
use crate::model::Model;

impl Model {
    /// For each row, from 0 to 1, the share of held-out rows that lay nearer to the training rows than it does.
    pub fn novelty(&self, rows: &Matrix) -> Result<Vec<f64>> {
        Ok(self.novelties(rows, &RunOptions::default())?)
    }

    /// For each row, an interval that holds its number with the chance `coverage`.
    pub fn predict_interval(&self, rows: &Matrix, coverage: f64) -> Result<Vec<[f64; 2]>> {
        Ok(self.intervals(rows, coverage, &RunOptions::default())?)
    }

    /// For each row, a set that holds its class with the chance `coverage`. It may be empty.
    pub fn predict_set(&self, rows: &Matrix, coverage: f64) -> Result<Vec<Vec<&Label>>> {
        let members = |set: &[bool]| {
            self.classes().iter().zip(set).filter(|each| *each.1).map(|each| each.0).collect()
        };
        let all = self.sets(rows, coverage, &RunOptions::default())?;
        Ok(all.chunks(self.classes().len()).map(members).collect())
    }

    #[doc(hidden)]
    pub fn novelties(&self, rows: &Matrix, run: &RunOptions) -> margrave::Result<Vec<f64>> {
        let novelty = self.known()?.novelty.as_ref().ok_or_else(|| {
            refusal("novelty is a distance between rows, which a precomputed kernel does not give; tune on features")
        })?;
        novelty.of(rows, (self.fitted.scaler(), self.fitted.features()), run)
    }

    #[doc(hidden)]
    pub fn intervals(
        &self,
        rows: &Matrix,
        coverage: f64,
        run: &RunOptions,
    ) -> margrave::Result<Vec<[f64; 2]>> {
        if !self.classes().is_empty() {
            return Err(refusal("a model of classes gives sets, not intervals; use predict_set"));
        }
        let (confidence, predicted) = (self.known()?, self.fitted.decision_values(rows, run)?);
        confidence.intervals((&predicted, &self.ranks(rows, run)?), coverage)
    }

    /// For each row and class, whether the class is in the row's set.
    #[doc(hidden)]
    pub fn sets(
        &self,
        rows: &Matrix,
        coverage: f64,
        run: &RunOptions,
    ) -> margrave::Result<Vec<bool>> {
        if self.classes().is_empty() {
            return Err(refusal(
                "a model of numbers gives intervals, not sets; use predict_interval",
            ));
        }
        if self
            .svm()
            .is_some_and(|svm| matches!(svm.settings().formulation, Formulation::OneClass(_)))
        {
            return Err(refusal(
                "a one-class model has not learned what outliers are like, so it has no `coverage`; tune it with a \
                 `target` such as false-positive-rate=0.1",
            ));
        }
        let (confidence, mut said) = (self.known()?, self.fitted.predictions(rows, run)?);
        // The search went without the probabilities that now stand in for the scores.
        if said.probabilities.is_some() && self.classes().len() > 2 && !confidence.of_probabilities
        {
            said = Predictions::new(said.targets).with_scores(match self.svm() {
                Some(svm) => svm.class_scores(rows, run)?,
                None => self.fitted.decision_values(rows, run)?,
            });
        }
        let evidence = if self.svm().is_some() { Svm::evidence } else { |score, _| score };
        confidence.sets((&said, &self.ranks(rows, run)?), evidence, coverage)
    }

    /// The novelties, if they bear on the quantiles.
    fn ranks(&self, rows: &Matrix, run: &RunOptions) -> margrave::Result<Vec<f64>> {
        if self.known()?.ranges.len() > 1 {
            self.novelties(rows, run)
        } else {
            Ok(vec![0.0; rows.rows()])
        }
    }

    fn known(&self) -> margrave::Result<&Confidence> {
        self.confidence.as_deref().ok_or_else(|| {
            refusal(
                "intervals, sets and novelty rest on held-out predictions, and this model has none; make it with \
                 tune, which keeps the setting if it is given `C` and `gamma`",
            )
        })
    }
}

fn refusal(fault: &str) -> margrave::Error {
    margrave::Error::Incompatible(fault.into())
}
