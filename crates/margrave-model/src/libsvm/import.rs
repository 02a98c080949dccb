//! LIBSVM's text as a model. `export` has the conventions of the format.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use margrave::internal::{ColumnScale, Machine, Scaler, Sigmoid, SvmParts, quoted};
use margrave::{
    FitReport, Formulation, Kernel, Label, Matrix, QualityMode, Scaling, Schema, Status, Svm,
    SvmModel,
};

use super::companion::Companion;
use super::types::TYPES;
use crate::error::{Error, Result};
use crate::model::Model;

/// The format keeps neither ν nor ε, so these values stand for nothing.
const FORMULATIONS: [Formulation; 5] = [
    Formulation::Svc,
    Formulation::NuSvc(0.5),
    Formulation::Svr(0.1),
    Formulation::NuSvr(0.5),
    Formulation::OneClass(0.5),
];

/// The file, for messages.
struct Origin<'a>(&'a str);

impl Origin<'_> {
    fn error(&self, fault: impl Display) -> Error {
        Error::at(self.0, fault)
    }

    fn line_error(&self, line: usize, fault: impl Display) -> Error {
        Error::at(format!("{}, line {line}", self.0), fault)
    }
}

/// The lines below `SV`.
#[derive(Default)]
struct Vectors {
    /// Each vector's, one after another.
    coefficients: Vec<f64>,
    /// Where each vector's entries end.
    ends: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

/// The lines above `SV`: for each key, its line and its values.
struct Header<'a> {
    entries: HashMap<&'a str, (usize, &'a str)>,
    origin: &'a Origin<'a>,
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
    fn new(lines: impl Iterator<Item = (usize, &'a str)>, origin: &'a Origin<'a>) -> Result<Self> {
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
            .errors_mode(margrave::ErrorsMode::None)
            .formulation(FORMULATIONS[kind])
            .kernel(kernel)
            .quality_mode(QualityMode::None);
        Ok(svm
            .probability(FORMULATIONS[kind].is_classifier() && self.entries.contains_key("probA")))
    }
}

pub(crate) fn model(
    text: &str,
    name: &str,
    companion: Option<Companion>,
    notes: &mut Vec<String>,
) -> Result<Model> {
    let origin = Origin(name);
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
    let Vectors { coefficients, ends, indices, values } =
        support_vectors(lines, counts.len() - 1, &origin)?;
    if ends.len() != total || !text.ends_with('\n') {
        return Err(origin.error(format!(
            "it is cut short or altered: it should end in {total} whole lines of support vectors"
        )));
    }

    let known = companion.as_ref().and_then(|known| known.first_index);
    let first_index = if indices.contains(&0) { 0 } else { known.unwrap_or(1) };
    let width = companion.as_ref().map_or(1, |known| known.features);
    let (support_rows, support_vectors): (Vec<usize>, _) = if settings.kernel == Kernel::Precomputed
    {
        if !ends.iter().copied().eq(1..=total)
            || !values.iter().all(|serial| (1.0..2e9).contains(serial))
        {
            return Err(origin.error("with a precomputed kernel each support vector is 0:serial"));
        }
        (
            values.iter().map(|&serial| serial as usize - 1).collect(),
            Matrix::dense(Vec::<f64>::new(), total, 0)?,
        )
    } else {
        let columns = Vec::from_iter(indices.iter().map(|index| index - first_index));
        let width = columns.iter().map(|&column| column as usize + 1).fold(width, usize::max);
        let vectors = Matrix::sparse([vec![0], ends].concat(), columns, values, width);
        ((0..total).collect(), vectors.map_err(|error| origin.error(error))?)
    };
    let training_rows = support_rows.iter().max().map_or(0, |last| last + 1);
    let is_precomputed = settings.kernel == Kernel::Precomputed;
    let features =
        if is_precomputed { training_rows.max(width) } else { support_vectors.columns() };
    let mut parts = SvmParts {
        second: None,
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
    let mut schema = Schema::default();
    schema.first_index = Some(if is_precomputed { 1 } else { first_index });
    let scores_pairs = companion.as_ref().is_some_and(|known| known.scores_pairs);
    match companion {
        Some(companion) => apply(companion, &mut parts, &mut schema)?,
        None => sort_two_classes(&mut parts),
    }
    let model = SvmModel::from_parts(parts).map_err(|error| origin.error(error))?;
    let model = Model { scores_pairs, ..Model::from(model).with_schema(schema) };
    match model.fits_its_schema() {
        true => Ok(model),
        false => Err(origin.error("the names in the file beside it do not match its features")),
    }
}

pub(crate) fn is_libsvm(bytes: &[u8]) -> bool {
    let head = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut lines =
        head.split(|&byte| byte == b'\n').take(16).take_while(|line| !line.contains(&0));
    lines.any(|line| line.trim_ascii_start().starts_with(b"svm_type"))
}

fn support_vectors<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    rivals: usize,
    origin: &Origin,
) -> Result<Vectors> {
    let mut vectors = Vectors::default();
    for (number, line) in lines {
        let stray = |word: &str, wanted: &str| {
            origin.line_error(number, format!("{} is not {wanted}", quoted(word)))
        };
        let mut words = line.split_whitespace();
        for _ in 0..rivals {
            let word = words.next().unwrap_or_default();
            vectors.coefficients.push(word.parse().map_err(|_| stray(word, "a coefficient"))?);
        }
        for word in words {
            let pair = word
                .split_once(':')
                .and_then(|(index, value)| index.parse().ok().zip(value.parse().ok()));
            let (index, value) = pair.ok_or_else(|| stray(word, "an index:value pair"))?;
            vectors.indices.push(index);
            vectors.values.push(value);
        }
        vectors.ends.push(vectors.values.len());
    }
    Ok(vectors)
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
        parts.settings.scaling =
            if companion.is_whole { Scaling::Whole } else { Scaling::Standard };
    }
    parts.scaler =
        Scaler::new(parts.settings.scaling, companion.scales.into_iter().map(scale).collect())?;
    (schema.features, schema.label, schema.first_index) =
        (companion.feature_names, companion.label_name, companion.first_index);
    schema.vectors = companion.vectors;
    Ok(())
}
