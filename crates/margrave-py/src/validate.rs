//! The library's cross-validation, with a learner and perhaps an error and an aggregate of Python's.

use std::sync::{Arc, Mutex};

use margrave::{
    Aggregate, CrossValidation, Dataset, Error, ErrorModel, HeldOut, Learner, Matrix, Predictions,
    RunOptions, Split, Status, Targets,
};
use margrave_study::internal::ScoreOptions;
use pyo3::prelude::*;

use crate::error::{Result, invalid, named};
use crate::input::{Array, PackedTargets, slice};

/// A Python function. What it raises cannot pass through the library, and is kept for afterwards.
#[derive(Clone)]
struct Callback {
    function: Arc<Py<PyAny>>,
    raised: Arc<Mutex<Option<PyErr>>>,
}

impl Callback {
    fn call<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> Result<T>) -> margrave::Result<T> {
        Python::attach(|py| call(self.function.bind(py))).map_err(|failure| {
            _ = self.raised.lock().map(|mut raised| _ = raised.get_or_insert(failure.into()));
            Error::Cancelled
        })
    }
}

/// The function takes a split's number, trains on it, and gives its predictions and their scores.
impl Learner for Callback {
    type Model = Self;

    fn fit(&self, _: &Dataset, _: &RunOptions) -> margrave::Result<Self> {
        Err(Error::Incompatible("a Python estimator is fitted only on splits".into()))
    }

    fn predict(_: &Self, _: &Matrix, _: &RunOptions) -> margrave::Result<Predictions> {
        Err(Error::Incompatible("a Python estimator predicts only held-out rows".into()))
    }

    fn predict_held_out(
        candidates: &[Self],
        _: &Dataset,
        splits: &[Split],
        _: &RunOptions,
    ) -> margrave::Result<Vec<Vec<margrave::Result<HeldOut>>>> {
        let on_split = |candidate: &Self, split: usize| {
            candidate.call(|function| {
                let answer = function.call1((split,))?;
                let (targets, scores): (PackedTargets, Option<Array<f64>>) = answer.extract()?;
                let mut predictions = Predictions::new(targets.targets()?);
                predictions.scores = scores.as_ref().map(slice).transpose()?.map(<[f64]>::to_vec);
                Ok(Ok(HeldOut::new(predictions, Status::Converged)))
            })
        };
        candidates
            .iter()
            .map(|each| (0..splits.len()).map(|split| on_split(each, split)).collect())
            .collect()
    }
}

/// The function has the true predictions. Those here only give it the number of their split.
impl ErrorModel for Callback {
    fn error(
        &self,
        _: &Targets,
        predicted: &Predictions,
        _: Option<&[f64]>,
    ) -> margrave::Result<f64> {
        let split = predicted.targets.numbers()?[0] as usize;
        self.call(|function| Ok(function.call1((split,))?.extract()?))
    }

    fn influence(
        &self,
        truth: &Targets,
        _: &Predictions,
        _: Option<&[f64]>,
    ) -> margrave::Result<Vec<f64>> {
        Ok(vec![0.0; truth.rows()])
    }
}

/// The aggregate, and the error on each split. `error` and `aggregate` are names or functions.
#[pyfunction]
pub fn validate(
    truth: PackedTargets,
    splits: Vec<(Vec<usize>, Vec<usize>)>,
    step: Bound<PyAny>,
    error: Bound<PyAny>,
    aggregate: Bound<PyAny>,
) -> Result<(f64, Vec<f64>)> {
    let raised = Arc::<Mutex<Option<PyErr>>>::default();
    let callback = |function: Bound<PyAny>| Callback {
        function: Arc::new(function.unbind()),
        raised: raised.clone(),
    };
    let validation =
        CrossValidation::default().aggregate(match aggregate.extract::<String>().as_deref() {
            Ok("mean") => Aggregate::Mean,
            Ok("median") => Aggregate::Median,
            Ok("max") => Aggregate::Maximum,
            Ok(other) => {
                return Err(invalid(format!(
                    "aggregate is {other:?}, but it must be \"mean\", \"median\" or \"max\""
                )));
            }
            Err(_) => {
                let reduce = callback(aggregate);
                Aggregate::custom(move |errors| {
                    reduce
                        .call(|function| Ok(function.call1((errors,))?.extract()?))
                        .unwrap_or(f64::NAN)
                })
            }
        });
    let validation = match error.extract::<String>() {
        Ok(name) => {
            let options =
                ScoreOptions { metric: Some(named("error", &name)?), ..ScoreOptions::default() };
            validation.error_model(options.metric(None)?)
        }
        Err(_) => validation.error_model(callback(error)),
    };
    let truth = truth.targets()?;
    let data = Dataset::new(Matrix::dense(Vec::<f64>::new(), truth.rows(), 0)?, truth)?;
    let splits = Vec::from_iter(splits.into_iter().map(|(train, test)| Split::new(train, test)));
    let found = validation.run(&callback(step), &data, &splits, &RunOptions::default());
    if let Some(error) = raised.lock().ok().and_then(|mut raised| raised.take()) {
        return Err(error.into());
    }
    let score = found?.unweighted;
    Ok((score.error, score.fold_errors))
}
