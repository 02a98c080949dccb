//! A model as LIBSVM's text.
//!
//! There a pair's decision value is Σ coefficient·k − rho, and speaks for its *earlier* class. A
//! support vector of class i has a coefficient for each other class j, at j or, past i, at j − 1.

use std::collections::HashSet;

use margrave::internal::{KernelName, LearnerName, SvmParts};
use margrave::{Formulation, Kernel, Label, Scaling, SvmModel};

use super::types::TYPES;
use crate::model::Model;

/// The classes as LIBSVM's labels: their values, or their positions if they are words.
pub(super) fn labels(classes: &[Label]) -> Result<Vec<i32>, &'static str> {
    let Some(numbers) = classes.iter().map(Label::as_number).collect::<Option<Vec<f64>>>() else {
        return Ok((0..classes.len() as i32).collect());
    };
    let labels: Vec<i32> = numbers.iter().map(|&number| number as i32).collect();
    let is_exact = labels.iter().zip(&numbers).all(|(&label, &number)| f64::from(label) == number);
    match is_exact && HashSet::<&i32>::from_iter(&labels).len() == labels.len() {
        true => Ok(labels),
        false => Err(
            "these labels, since its own are distinct whole numbers of 32 bits; number the classes",
        ),
    }
}

/// The text, or what stands in its way.
pub(crate) fn text(file: &Model) -> Result<String, &'static str> {
    let parts = file
        .svm()
        .ok_or(file.linear().map_or(
            "a perceptron",
            |_| "one class against the rest; train with `kernel=linear`, or export to ONNX",
        ))?
        .parts();
    let spread = parts.with_own_vectors();
    let parts = spread.as_ref().unwrap_or(parts);
    // A one-class threshold only moves the intercept.
    let shift = match (file.threshold(), parts.settings.formulation) {
        (None, _) => 0.0,
        (Some(own), Formulation::OneClass(_)) => {
            -own.level * own.positive.as_number().unwrap_or(1.0)
        }
        _ => return Err("a threshold; export to ONNX, or tune without `target`"),
    };
    if file.svm().is_some_and(SvmModel::breaks_ties) {
        return Err(
            "break_ties, since its ties go to the earliest class; export to ONNX, or turn that off",
        );
    }
    if parts.scaler.errors.is_some() {
        return Err("what is done with error bars; export to ONNX, or train without `errors`");
    }
    if parts.scaler.warps.is_some() {
        return Err("learned feature weights; export to ONNX, or tune with `kernel=rbf`");
    }
    if parts.second.is_some() {
        return Err("a blend of two machines; export to ONNX, or train with `blend=0`");
    }
    if !parts.scaler.encoder.0.is_empty() {
        return Err(
            "text features, dates or the filling in of missing values; train on numbers, with `missing=error`",
        );
    }
    if parts.scaler.scaling() == Scaling::Quantile {
        return Err("quantile scaling; train with `scale=standard` or `scale=none`");
    }
    let mut lines = header(parts, shift)?;
    let first_index = file.schema.first_index.unwrap_or(1) as usize;
    if first_index == 0 && parts.scaler.columns().next().is_some() {
        return Err(
            "scaling of features that count from 0, since svm-scale drops index 0; count them from 1, or train with `scale=none`",
        );
    }
    let (rivals, vectors) = (parts.support_counts.len() - 1, &parts.support_vectors);
    for (vector, coefficients) in coefficients(parts).chunks(rivals).enumerate() {
        let mut words: Vec<String> =
            coefficients.iter().map(|value| format!("{value:?}")).collect();
        let mut columns: Vec<usize> = match vectors.sparsity() {
            Some((starts, columns)) => {
                columns[starts[vector]..starts[vector + 1]].iter().map(|&c| c as usize).collect()
            }
            None => (0..vectors.columns()).collect(),
        };
        columns.retain(|&column| vectors.get(vector, column) != 0.0);
        // The format has no width but that of its last index.
        let last = vectors
            .columns()
            .checked_sub(1)
            .filter(|last| vector == 0 && columns.last() != Some(last));
        for column in columns.into_iter().chain(last) {
            let (index, value) = (column + first_index, vectors.get(vector, column));
            words.push(format!(
                "{}:{value:?}",
                i32::try_from(index).or(Err("a feature index over 2,147,483,647"))?
            ));
        }
        words.extend(
            (parts.settings.kernel == Kernel::Precomputed)
                .then(|| format!("0:{}", parts.support_rows[vector] + 1)),
        );
        lines.push(words.join(" "));
    }
    Ok(lines.join("\n") + "\n")
}

fn sign(parts: &SvmParts) -> f64 {
    if parts.settings.formulation.is_classifier() { -1.0 } else { 1.0 }
}

/// `shift` is added to each bias.
fn header(parts: &SvmParts, shift: f64) -> Result<Vec<String>, &'static str> {
    let (settings, own) = (&parts.settings, &parts.settings.kernel);
    let [gamma, coef0] = [own.gamma(), own.coef0()].map(Option::unwrap_or_default);
    let degree = own.degree().unwrap_or_default();
    let kernel = match own.name().ok_or("a kernel of the caller's own")? {
        KernelName::Linear => "linear".into(),
        KernelName::Poly => {
            format!("polynomial\ndegree {degree}\ngamma {gamma:?}\ncoef0 {coef0:?}")
        }
        KernelName::Rbf => format!("rbf\ngamma {gamma:?}"),
        KernelName::Sigmoid => format!("sigmoid\ngamma {gamma:?}\ncoef0 {coef0:?}"),
        KernelName::Precomputed => "precomputed".into(),
        KernelName::Laplacian | KernelName::Tanimoto => {
            return Err(
                "the laplacian or the tanimoto kernel, which LIBSVM lacks; export to ONNX, or train with `kernel=rbf`",
            );
        }
    };
    let mut lines = vec![
        format!("svm_type {}", TYPES[LearnerName::of(settings.formulation) as usize]),
        format!("kernel_type {kernel}"),
        format!("nr_class {}", parts.support_counts.len()),
        format!("total_sv {}", parts.support_rows.len()),
        listed("rho", parts.machines.iter().map(|machine| -sign(parts) * (machine.bias + shift))),
    ];
    if settings.formulation.is_classifier() {
        lines.push(listed("label", labels(&parts.classes)?.iter()));
        if settings.probability {
            lines.push(listed("probA", parts.sigmoids.iter().map(|sigmoid| -sigmoid.slope)));
            lines.push(listed("probB", parts.sigmoids.iter().map(|sigmoid| sigmoid.offset)));
        }
        lines.push(listed("nr_sv", parts.support_counts.iter()));
    }
    lines.push("SV".into());
    Ok(lines)
}

fn listed(key: &str, values: impl Iterator<Item = impl std::fmt::Debug>) -> String {
    values.fold(key.into(), |line: String, value| line + &format!(" {value:?}"))
}

/// Support vector after support vector.
fn coefficients(parts: &SvmParts) -> Vec<f64> {
    let (classes, mut machines, mut end) = (parts.support_counts.len(), parts.machines.iter(), 0);
    let mut table = vec![0.0; parts.support_rows.len() * (classes - 1)];
    for (first, count) in parts.support_counts.iter().enumerate() {
        end += count;
        for (second, machine) in (first + 1..classes).zip(machines.by_ref()) {
            for (vector, coefficient) in machine.coefficients() {
                let rival = if (vector as usize) < end { second - 1 } else { first };
                table[vector as usize * (classes - 1) + rival] = sign(parts) * coefficient;
            }
        }
    }
    table
}
