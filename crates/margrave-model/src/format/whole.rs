//! A model as the bytes of its file.

use margrave::{LinearModel, PerceptronModel, SvmModel, Threshold};

use super::container::{Reader, VERSION, Writer};
use super::header::{Header, Input, Label, Learner, Target};
use super::{Fault, confidence, linear, perceptron, svm};
use crate::fitted::Fitted;
use crate::model::Model;

pub(crate) fn encode(model: &Model) -> Result<Vec<u8>, Fault> {
    if !model.fits_its_schema() {
        return Err(Fault::Unstorable("feature names that do not match its features".into()));
    }
    let (mut tensors, schema) = (Writer::default(), model.schema.clone());
    let header = Header {
        format_version: VERSION,
        target: model.threshold().and_then(|own| own.target).map(Target::store).transpose()?,
        by_groups: model.threshold().is_some_and(|own| own.by_groups),
        scores_pairs: model.scores_pairs,
        arguments: model.arguments.clone(),
        confidence: model.confidence.as_ref().map(|own| confidence::write(own, &mut tensors)),
        threshold: model
            .threshold()
            .map(|own| Label::store(&own.positive).map(|class| (class, own.level)))
            .transpose()?,
        input: Input {
            feature_names: schema.features,
            label_name: schema.label,
            first_index: schema.first_index,
            categories: schema.categories.into_iter().collect(),
            spellings: schema.spellings.into_iter().collect(),
            times: schema.times,
            fills_by_default: schema.fills_by_default,
            dates: schema.dates.into_iter().collect(),
            vectors: schema
                .vectors
                .into_iter()
                .map(|(name, span)| (name, span.start, span.end))
                .collect(),
        },
        model: match &model.fitted {
            Fitted::Svm(model) => Learner::Svm(svm::write(model.parts(), &mut tensors)?),
            Fitted::Linear(model) => Learner::Linear(linear::write(model.parts(), &mut tensors)?),
            Fitted::Perceptron(model) => {
                Learner::Perceptron(perceptron::write(model.parts(), &mut tensors)?)
            }
        },
    };
    tensors.finish(&header)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Model, Fault> {
    let (
        Header {
            input,
            model,
            threshold,
            target,
            by_groups,
            scores_pairs,
            arguments,
            confidence,
            ..
        },
        tensors,
    ) = Reader::open(bytes)?;
    let mut model: Model = match model {
        Learner::Svm(stored) => SvmModel::from_parts(svm::read(stored, &tensors)?)?.into(),
        Learner::Linear(stored) => LinearModel::from_parts(linear::read(stored, &tensors)?)?.into(),
        Learner::Perceptron(stored) => {
            PerceptronModel::from_parts(perceptron::read(stored, &tensors)?)?.into()
        }
    };
    if let Some((class, level)) = threshold {
        let mut threshold = Threshold::new(class.restore(), level);
        (threshold.target, threshold.by_groups) = (target.map(Target::restore), by_groups);
        model =
            model.with_threshold(threshold).map_err(|error| Fault::Damaged(error.to_string()))?;
    }
    (model.scores_pairs, model.arguments) = (scores_pairs, arguments);
    if let Some(stored) = confidence {
        model.confidence = Some(confidence::read(stored, model.classes().len(), &tensors)?.into());
    }
    let schema = &mut model.schema;
    (schema.features, schema.label) = (input.feature_names, input.label_name);
    (schema.first_index, schema.categories) =
        (input.first_index, input.categories.into_iter().collect());
    (schema.spellings, schema.times) = (input.spellings.into_iter().collect(), input.times);
    schema.fills_by_default = input.fills_by_default;
    schema.dates = input.dates.into_iter().collect();
    schema.vectors =
        input.vectors.into_iter().map(|(name, start, end)| (name, start..end)).collect();
    match model.fits_its_schema() {
        true => Ok(model),
        false => Err(Fault::Damaged("its input does not match its features".into())),
    }
}
