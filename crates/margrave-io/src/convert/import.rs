//! LIBSVM's text as a model. `export` has the conventions of the format.

use std::collections::HashMap;
use std::str::FromStr;

use margrave::internal::{ColumnScale, Machine, Scaler, Sigmoid, SvmParts};
use margrave::{
    FitReport, Formulation, Kernel, Label, Matrix, QualityMode, Scaling, Status, Svm, SvmModel,
};

use super::TYPES;
use super::companion::Companion;
use crate::error::{Error, Result, quoted};
use crate::model::ModelFile;
use crate::origin::Origin;
use crate::query::Schema;
use crate::read::read_pairs;
use crate::sparse::SparseRows;

/// The format keeps neither ν nor ε, so these values stand for nothing.
const FORMULATIONS: [Formulation; 5] = [
    Formulation::Svc,
    Formulation::NuSvc(0.5),
    Formulation::Svr(0.1),
    Formulation::NuSvr(0.5),
    Formulation::OneClass(0.5),
];

/// The lines above `SV`: for each key, its line and its values.
struct Header<'a> {
    entries: HashMap<&'a str, (usize, &'a str)>,
    origin: &'a Origin,
}

const KEYS: [&str; 13] = [
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "prob_density_marks",
    "nr_sv",
];

impl<'a> Header<'a> {
    fn new(lines: impl Iterator<Item = (usize, &'a str)>, origin: &'a Origin) -> Result<Self> {
        let mut entries = HashMap::new();
        for (number, line) in lines.take_while(|(_, line)| *line != "SV") {
            let (key, values) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            if !KEYS.contains(&key) {
                let fault = format!(
                    "{} is no line of a LIBSVM model's header; the model may be from a variant of LIBSVM \
                     that predicts otherwise, so remove the line only if it changes nothing",
                    quoted(line)
                );
                return Err(origin.line_error(number, fault));
            }
            if entries.insert(key, (number, values)).is_some() {
                return Err(origin.line_error(number, format!("{key} is given twice; keep one")));
            }
        }
        Ok(Self { entries, origin })
    }

    fn list<T: FromStr>(&self, key: &str, length: usize) -> Result<Vec<T>> {
        let absent = || {
            self.origin.error(format!("the LIBSVM model has no {key} line; restore it from a copy"))
        };
        let (line, text) = *self.entries.get(key).ok_or_else(absent)?;
        let values: Option<Vec<T>> =
            text.split_whitespace().map(|word| word.parse().ok()).collect();
        let fault = format!(
            "{key} needs {length} valid values, but has {}; restore the model from a copy",
            quoted(text)
        );
        values
            .filter(|values| values.len() == length)
            .ok_or_else(|| self.origin.line_error(line, fault))
    }

    fn one<T: FromStr>(&self, key: &str) -> Result<T> {
        Ok(self.list(key, 1)?.remove(0))
    }

    fn settings(&self) -> Result<Svm> {
        let unknown = |key: &str, name: &str| {
            self.origin.error(format!("the {key} {} is none of LIBSVM's", quoted(name)))
        };
        let (kind, kernel): (String, String) = (self.one("svm_type")?, self.one("kernel_type")?);
        let kind = TYPES
            .iter()
            .position(|known| *known == kind)
            .ok_or_else(|| unknown("svm_type", &kind))?;
        let kernel = match &*kernel {
            "linear" => Kernel::Linear,
            "polynomial" => {
                Kernel::poly(self.one("degree")?, self.one::<f64>("gamma")?, self.one("coef0")?)
            }
            "rbf" => Kernel::rbf(self.one::<f64>("gamma")?),
            "sigmoid" => Kernel::sigmoid(self.one::<f64>("gamma")?, self.one("coef0")?),
            "precomputed" => Kernel::Precomputed,
            other => return Err(unknown("kernel_type", other)),
        };
        let svm = Svm::default()
            .formulation(FORMULATIONS[kind])
            .kernel(kernel)
            .quality_mode(QualityMode::None);
        Ok(svm
            .probability(FORMULATIONS[kind].is_classifier() && self.entries.contains_key("probA")))
    }
}

pub(super) fn model(
    text: &str,
    name: &str,
    companion: Option<Companion>,
    notes: &mut Vec<String>,
) -> Result<ModelFile> {
    let origin = Origin::new(name);
    let mut lines = (1..)
        .zip(text.trim_start_matches('\u{feff}').lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty());
    let header = Header::new(lines.by_ref(), &origin)?;
    let settings = header.settings()?;
    let is_classifier = settings.formulation.is_classifier();
    if !is_classifier
        && ["probA", "prob_density_marks"].iter().any(|key| header.entries.contains_key(key))
    {
        notes.push(
            "margrave has probabilities only for classifiers, and leaves this model's out".into(),
        );
    }
    let total: usize = header.one("total_sv")?;
    let (labels, counts): (Vec<i32>, Vec<usize>) = match is_classifier {
        true => header
            .one("nr_class")
            .and_then(|n| Ok((header.list("label", n)?, header.list("nr_sv", n)?)))?,
        false => (vec![-1, 1], vec![0, total]),
    };
    if counts.len() < 2
        || counts.iter().try_fold(0usize, |sum, &count| sum.checked_add(count)) != Some(total)
    {
        return Err(
            origin.error("the LIBSVM model needs two classes or more, whose nr_sv sum to total_sv")
        );
    }
    let (coefficients, mut rows) = support_vectors(lines, counts.len() - 1, &origin)?;
    if rows.rows() != total || !text.ends_with('\n') {
        return Err(origin.error(format!(
            "it is cut short or altered: it should end in {total} whole lines of support vectors"
        )));
    }

    let first_index =
        companion.as_ref().and_then(|known| known.first_index).unwrap_or(rows.first_index());
    let width = companion.as_ref().map_or(1, |known| known.features);
    let (support_rows, support_vectors) = match settings.kernel {
        Kernel::Precomputed => {
            (serial_numbers(&rows)?, Matrix::dense(Vec::<f64>::new(), total, 0)?)
        }
        _ => ((0..total).collect(), rows.take_matrix(first_index, width)?),
    };
    let training_rows = support_rows.iter().max().map_or(0, |last| last + 1);
    let is_precomputed = settings.kernel == Kernel::Precomputed;
    let features =
        if is_precomputed { training_rows.max(width) } else { support_vectors.columns() };
    let mut parts = SvmParts {
        tol: 1e-3,
        scaler: Scaler::new(Scaling::None, Vec::new())?,
        training_rows: if is_precomputed { features } else { training_rows },
        features,
        classes: labels
            .into_iter()
            .map(Label::from)
            .filter(|_| !settings.formulation.is_regression())
            .collect(),
        class_weights: vec![1.0; counts.len()],
        machines: machines(
            &header,
            &counts,
            &coefficients,
            if is_classifier { -1.0 } else { 1.0 },
        )?,
        sigmoids: Vec::new(),
        support_counts: counts,
        support_rows,
        support_vectors,
        settings,
    };
    if parts.settings.probability {
        let [a, b] = ["probA", "probB"].map(|key| header.list::<f64>(key, parts.machines.len()));
        parts.sigmoids =
            a?.into_iter().zip(b?).map(|(a, offset)| Sigmoid { slope: -a, offset }).collect();
    }
    let mut schema = Schema {
        first_index: Some(if is_precomputed { 1 } else { first_index }),
        ..Schema::default()
    };
    match companion {
        Some(companion) => apply(companion, &mut parts, &mut schema)?,
        None => sort_two_classes(&mut parts),
    }
    let model = SvmModel::from_parts(parts).map_err(|error| origin.error(error))?;
    ModelFile { model: model.into(), schema }.checked().map_err(|fault| Error::at(name, fault))
}

/// Each vector's coefficients, one after another, and its entries.
fn support_vectors<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    rivals: usize,
    origin: &Origin,
) -> Result<(Vec<f64>, SparseRows)> {
    let (mut coefficients, mut rows) = (Vec::new(), SparseRows::new(origin.clone()));
    for (number, mut line) in lines {
        for _ in 0..rivals {
            let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            let fault = || {
                origin
                    .line_error(number, format!("the coefficient {} is not a number", quoted(word)))
            };
            coefficients.push(word.parse().map_err(|_| fault())?);
            line = rest.trim_start();
        }
        read_pairs(line, number, &mut rows)?;
    }
    Ok((coefficients, rows))
}

fn serial_numbers(rows: &SparseRows) -> Result<Vec<usize>> {
    let serial = |(row, span): (usize, &[usize])| match rows.values[span[0]..span[1]] {
        [serial] if (1.0..2e9).contains(&serial) => Ok(serial as usize - 1),
        _ => Err(rows
            .origin
            .row_error(row, "with a precomputed kernel a support vector is 0:serial")),
    };
    rows.row_starts.windows(2).enumerate().map(serial).collect()
}

fn machines(
    header: &Header,
    counts: &[usize],
    coefficients: &[f64],
    sign: f64,
) -> Result<Vec<Machine>> {
    let (classes, mut starts) = (counts.len(), vec![0]);
    counts.iter().for_each(|count| starts.push(starts[starts.len() - 1] + count));
    let rho: Vec<f64> = header.list("rho", classes * (classes - 1) / 2)?;
    let pairs =
        (0..classes).flat_map(|first| (first + 1..classes).map(move |second| (first, second)));
    let machine = |((first, second), rho): ((usize, usize), f64)| {
        let terms = |class: usize, rival: usize| {
            (starts[class]..starts[class + 1]).map(move |vector| {
                (vector as u32, sign * coefficients[vector * (classes - 1) + rival])
            })
        };
        let (support, multipliers) = terms(first, second - 1)
            .chain(terms(second, first))
            .filter(|term| term.1 != 0.0)
            .unzip();
        let report = FitReport::new(Status::Imported, 0, f64::NAN, f64::NAN, None);
        Machine { support, multipliers, bias: -sign * rho, normaliser: 1.0, report }
    };
    Ok(pairs.zip(rho).map(machine).collect())
}

/// A positive value is to speak for the larger label. With more classes, their order breaks ties.
fn sort_two_classes(parts: &mut SvmParts) {
    let ([first, second], [machine]) = (&parts.classes[..], &mut parts.machines[..]) else {
        return;
    };
    if first <= second {
        return;
    }
    let (moved, total) = (parts.support_counts[0], parts.support_rows.len());
    let order: Vec<usize> = (moved..total).chain(0..moved).collect();
    let terms = machine
        .coefficients()
        .map(|(at, value)| (((at as usize + total - moved) % total) as u32, -value));
    let mut terms: Vec<(u32, f64)> = terms.collect();
    terms.sort_by_key(|term| term.0);
    (machine.support, machine.multipliers) = terms.into_iter().unzip();
    machine.bias = -machine.bias;
    parts.sigmoids.iter_mut().for_each(|sigmoid| sigmoid.offset = -sigmoid.offset);
    parts.support_vectors = parts.support_vectors.select(&order);
    parts.support_rows.rotate_left(moved);
    parts.support_counts.reverse();
    parts.classes.reverse();
}

fn apply(companion: Companion, parts: &mut SvmParts, schema: &mut Schema) -> Result<()> {
    parts.classes = companion.classes();
    if !companion.class_weights.is_empty() {
        parts.class_weights = companion.class_weights;
    }
    let scale = |(column, centre, spread)| (column, ColumnScale::Affine { centre, spread });
    if !companion.scales.is_empty() && !companion.is_damped {
        parts.settings.scaling = Scaling::Standard;
    }
    parts.scaler =
        Scaler::new(parts.settings.scaling, companion.scales.into_iter().map(scale).collect())?;
    (schema.features, schema.label, schema.first_index) =
        (companion.feature_names, companion.label_name, companion.first_index);
    Ok(())
}
