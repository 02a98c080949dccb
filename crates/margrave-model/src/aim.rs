//! Finds the threshold of a model that is already fitted.

use std::collections::HashSet;

use margrave::{
    CrossValidation, Dataset, Formulation, Label, Learner, Metric, OperatingPoint, Predictions,
    RunOptions, Split, Splitter, Stratum, Target,
};

use crate::fitted::Fitted;
use crate::model::Model;

const FOLDS: usize = 5;

impl Model {
    /// Cross-validates the model's settings on the `data` that it was trained on, and chooses the
    /// threshold of a class for a target. Rows of one group share a fold.
    pub fn operating_point(
        &self,
        (target, positive): (Target, &Label),
        data: &Dataset,
        groups: Option<&[usize]>,
        run: &RunOptions,
    ) -> margrave::Result<OperatingPoint> {
        let formulation = self.svm().map(|svm| svm.settings().formulation);
        let inliers = matches!(formulation, Some(Formulation::OneClass(_)))
            .then(|| data.clone().learning_inliers());
        let data = inliers.as_ref().unwrap_or(data);
        let classes = Stratum::categorical(data.targets().labels()?.indices().iter().copied());
        let units = groups.map_or(data.rows(), |groups| HashSet::<&usize>::from_iter(groups).len());
        let splitter = Splitter::new(units.clamp(2, FOLDS)).stratify(classes).shuffle(0);
        let splits = groups.into_iter().fold(splitter, Splitter::groups).splits(data.rows())?;
        // The threshold of two classes is on the decision value, so probabilities would be wasted.
        let is_needed = self.fitted.setting().probability && self.classes().len() > 2;
        let predictions = match &self.fitted {
            Fitted::Svm(svm) => {
                let settings = svm.settings().clone().probability(is_needed);
                out_of_fold((&settings, svm), data, &splits, run)
            }
            Fitted::Linear(linear) => {
                let settings = linear.settings().clone().probability(is_needed);
                out_of_fold((&settings, linear), data, &splits, run)
            }
            Fitted::Perceptron(units) => out_of_fold((units.settings(), units), data, &splits, run),
        }?;
        let mut point = target.choose(positive, data, &splits, &predictions)?;
        point.threshold.by_groups = groups.is_some();
        Ok(point)
    }
}

fn out_of_fold<L: Learner>(
    (settings, model): (&L, &L::Model),
    data: &Dataset,
    splits: &[Split],
    run: &RunOptions,
) -> margrave::Result<Vec<Predictions>> {
    let validation = CrossValidation::default().error_model(Metric::ErrorRate);
    let mut predictions = validation.run(settings, data, splits, run)?.predictions;
    validation.to_scale_of((settings, model), (data, splits), &mut predictions, run)?;
    Ok(predictions)
}
