//! What a study found, in words.

use std::fmt;

use margrave::Status;
use serde_json::Value;

use super::expected::spoken;
use crate::findings::{
    AnnotatorRecord, Baseline, Candidate, ClassRecall, ColumnWeights, Findings, Importance, Scores,
};
use crate::options::MetricName;
use margrave::internal::{LearnerName, Named, abridged, printable, rounded};

/// The most classes whose recall the text lists; the JSON has all.
const LISTED_CLASSES: usize = 50;
const LISTED_COLUMNS: usize = 50;
const LISTED_ANNOTATORS: usize = 100;

impl Findings {
    /// The warning that is due if a fit behind the reported scores or the model did not converge.
    pub fn shortfall(&self) -> Option<String> {
        let Self { scores, nested, test, .. } = self;
        let statuses = [
            self.refit_status,
            Some(scores.status),
            nested.as_ref().map(|nested| nested.status),
            test.as_ref().map(|test| test.status),
        ];
        let status = statuses.into_iter().flatten().find(|&s| s != Status::Converged.name())?;
        Some(format!(
            "a fit behind this result ended before it converged ({status}); raise that limit, or \
             choose a setting that is easier to fit"
        ))
    }

    /// A sentence on any operating point, and on whether each thing that is known of the rows helped.
    pub(crate) fn verdicts(&self) -> impl Iterator<Item = &String> {
        let quality = self.quality.iter().map(|quality| &quality.effect);
        let effects = self
            .error_bars
            .iter()
            .chain(&self.soft_labels)
            .chain(quality)
            .map(|effect| &effect.sentence);
        self.operating_point.iter().map(|point| &point.sentence).chain(effects)
    }

    /// The p-value, and what it rests on.
    pub(crate) fn chance(&self) -> Option<String> {
        let (p_value, all) = (self.p_value?, self.permutations);
        let as_good = (p_value * (all as f64 + 1.0) - 1.0).round();
        Some(format!(
            "{}: {as_good} of {all} searches on shuffled labels did as well",
            rounded(p_value, 2)
        ))
    }

    pub(crate) fn metric_name(&self) -> MetricName {
        MetricName::from_name(self.metric).unwrap_or_default()
    }

    /// The metric that made the choice.
    pub(crate) fn selection_name(&self) -> MetricName {
        MetricName::from_name(self.selection_metric).unwrap_or_default()
    }

    pub(crate) fn title_of(&self, metric: MetricName) -> String {
        let positive = self.positive.as_ref().filter(|_| metric.is_a_complement());
        let positive = positive.map(|class| format!(" for the class {}", text(class)));
        format!("{}{}", metric.title(), positive.unwrap_or_default())
    }

    /// The result beside guessing, in plain words.
    pub(crate) fn opening(&self) -> String {
        let metric = self.metric_name();
        // A threshold gives up some of the metric on purpose, so guessing is no measure of it.
        let is_aimed = self.operating_point.as_ref().is_some_and(|point| point.beats_chance());
        let baseline = self.baseline.as_ref().filter(|baseline| baseline.is_beaten || !is_aimed);
        let beside = baseline.map(|Baseline { guess, error, is_beaten, .. }| {
            let guess = if self.classes.is_empty() { "the mean".into() } else { text(guess) };
            let verdict = if *is_beaten { "" } else { ", so the model is not clearly better" };
            format!(
                "; always guessing {guess} would get {}{verdict}",
                spoken(metric, metric.as_spoken(*error))
            )
        });
        let is_soft = self.soft_labels.is_some() || !self.annotators.is_empty();
        let judge = if is_soft { " judged by labels as doubtful as theirs," } else { "" };
        // Which class is positive makes no difference to the ROC AUC of two.
        let is_symmetric = metric == MetricName::RocAuc && self.classes.len() == 2;
        let scope = match (metric, &self.positive) {
            (MetricName::MaximumError, _) => {
                format!(" among {} of them", self.splits[0].test.len())
            }
            (_, Some(class)) if metric.is_a_complement() && !is_symmetric => {
                format!(" for the class {}", text(class))
            }
            _ => String::new(),
        };
        // Without outliers, nothing is known of how many the model would miss.
        let is_ordinary = self.setting.learner == LearnerName::OneClass && self.baseline.is_none();
        let kind = if is_ordinary { "ordinary rows" } else { "rows" };
        let rows = match self.time {
            Some(_) => format!("later {kind}"),
            None => format!("new {kind} like these"),
        };
        format!(
            "On {rows},{judge} expect {}{scope}{}.",
            self.estimate.phrase(metric),
            beside.unwrap_or_default()
        )
    }

    fn write_importance(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(all) = &self.importance else { return Ok(()) };
        writeln!(
            f,
            "\n{:<19}rise in the {} if shuffled",
            "importance",
            printable(&self.title_of(self.selection_name()))
        )?;
        for Importance { column, importance, standard_error } in all.iter().take(LISTED_COLUMNS) {
            let [rise, spread] =
                [importance, standard_error].map(|&own| self.selection_name().show(own));
            writeln!(f, "  {:<16} {rise} ± {spread}", printable(column))?;
        }
        write_rest(all.len(), LISTED_COLUMNS, f)
    }

    fn write_feature_weights(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 12;
        let Some(ColumnWeights(all)) = &self.feature_weights else { return Ok(()) };
        let first = if self.setting.blend.is_some() { ", in the first machine" } else { "" };
        writeln!(f, "\n{:<19}share of the distance between rows{first}", "feature weights")?;
        for (column, share) in all.iter().take(LISTED) {
            writeln!(f, "  {:>15.1}% {}", 100.0 * share, printable(column))?;
        }
        write_rest(all.len(), LISTED, f)
    }

    fn score_title(&self) -> &'static str {
        if self.splits.len() == 1 { "held out" } else { "cross-validated" }
    }

    fn estimate(&self, error: f64, standard_error: f64) -> String {
        format!("{} ± {}", self.metric_name().show(error), self.metric_name().show(standard_error))
    }

    fn both_scores(&self, scores: &Scores) -> String {
        let plain = self.estimate(scores.unweighted.error, scores.unweighted.standard_error);
        let Some(weighted) = &scores.weighted else { return format!("{plain} unweighted") };
        let by = self.score_weights.join(" and ").replace("weight", "row weight");
        let weighted = self.estimate(weighted.error, weighted.standard_error);
        format!("{plain} unweighted; {weighted} weighted by {by}")
    }

    fn data_lines(&self) -> Vec<(&'static str, String)> {
        let names = self.feature_names.as_ref().map(|names| format!(": {}", abridged(names, 40)));
        let repeats = (self.repeats > 1).then(|| format!(", repeated {} times", self.repeats));
        let mut lines = vec![
            ("rows", self.rows.to_string()),
            ("features", format!("{}{}", self.features, names.unwrap_or_default())),
        ];
        lines.extend(self.label.clone().map(|label| ("label", label)));
        lines.extend(self.intake.lines());
        let copied =
            format!("{} rows repeat an earlier one, and count as one with it", self.copied_rows);
        lines.extend((self.copied_rows > 0).then_some(("copies", copied)));
        let forward = self.time.as_ref().map(|time| format!(", forward in {time}"));
        lines.push(("folds", format!("{}{}", self.folds, repeats.or(forward).unwrap_or_default())));
        lines
    }

    /// The least error under each kernel, if several were tried.
    pub(crate) fn best_by_kernel(&self) -> Option<String> {
        let sample_rows = self.candidates.iter().find_map(|candidate| candidate.sample_rows);
        let mut best: Vec<(&str, f64)> = Vec::new();
        for candidate in self.candidates.iter().filter(|each| each.sample_rows == sample_rows) {
            let Some((kernel, score)) =
                candidate.setting.kernel.map(Named::name).zip(candidate.unweighted.as_ref())
            else {
                continue;
            };
            match best.iter_mut().find(|known| known.0 == kernel) {
                Some(known) => known.1 = known.1.min(score.error),
                None => best.push((kernel, score.error)),
            }
        }
        let shown = best
            .iter()
            .map(|(kernel, error)| format!("{kernel} {}", self.selection_name().show(*error)));
        (best.len() > 1).then(|| {
            Vec::from_iter(shown).join(", ") + sample_rows.map_or("", |_| ", on the samples")
        })
    }

    fn result_lines(&self) -> Vec<(&'static str, String)> {
        let metric = self.title_of(self.metric_name());
        let mut lines = Vec::new();
        lines.extend(self.refit_status.map(|_| ("searched", search_text(&self.candidates))));
        lines.extend(self.best_by_kernel().map(|best| ("best by kernel", best)));
        lines.push(("setting", self.setting.spelled(self.spelling)));
        lines.extend(self.setting.approximation().map(|text| ("approximate", text)));
        lines.extend(self.time_budget.clone().map(|text| ("time budget", text)));
        let selection = self.title_of(self.selection_name());
        lines.extend((selection != metric).then_some(("chosen by", selection)));
        let smooth = "the log loss of calibrated scores, where error rates do not clearly differ";
        let is_smooth = self.candidates.iter().any(|each| each.chosen && each.log_loss.is_some());
        lines.extend(is_smooth.then(|| ("chosen by", smooth.into())));
        let over = if self.groups < self.rows {
            format!(" over {} groups", self.groups)
        } else {
            String::new()
        };
        lines.push(("metric", format!("{metric}, ± one standard error{over}")));
        lines.push((self.score_title(), self.both_scores(&self.scores)));
        let has_threshold =
            self.operating_point.as_ref().is_some_and(|point| point.threshold.is_some());
        let caveat = if has_threshold { ", without the threshold" } else { "" };
        lines.extend(
            self.nested.as_ref().map(|nested| ("nested", self.both_scores(nested) + caveat)),
        );
        if let Some(test) = &self.test {
            let left_out = match test.trained_rows_left_out {
                0 => String::new(),
                rows => format!(", leaving out {rows} that were trained on"),
            };
            let estimate = self.estimate(test.error, test.standard_error);
            let precision = test
                .precision
                .map(|share| format!("; precision {:.1}%", 100.0 * share))
                .unwrap_or_default();
            lines.push((
                "test",
                format!("{estimate} unweighted, on {} rows{left_out}{precision}", test.rows),
            ));
        }
        lines.extend(self.baseline.as_ref().map(|baseline| {
            let tested = baseline
                .test_error
                .map(|error| format!("; {} on the test rows", self.metric_name().show(error)));
            ("guessing", self.metric_name().show(baseline.error) + &tested.unwrap_or_default())
        }));
        lines.extend(self.chance().map(|text| ("p-value", text)));
        lines.push(("time", format!("{:.2} s", self.seconds)));
        lines
    }

    fn write_recall(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (held_out, test) = (&self.scores.recall, self.test.as_ref());
        let test = test.map_or(&[][..], |test| &test.recall);
        let of = |list: &'_ [ClassRecall], class: &Value| {
            let entry = list.iter().find(|entry| entry.class == *class);
            entry.map(|entry| format!("{:6.2}% of {}", 100.0 * entry.recall, entry.rows))
        };
        let only_tested = test.iter().filter(|entry| of(held_out, &entry.class).is_none());
        let classes: Vec<&Value> = held_out.iter().chain(only_tested).map(|e| &e.class).collect();
        let mut line = |class: &str, held_out: &str, test: &str| {
            writeln!(f, "{}", format!("{class:<18} {held_out:<20}{test}").trim_end())
        };
        line("recall", self.score_title(), if test.is_empty() { "" } else { "test" })?;
        for class in classes.iter().take(LISTED_CLASSES) {
            let [held_out, test] = [held_out, test].map(|list| of(list, class).unwrap_or_default());
            line(&format!("  {}", printable(&text(class))), &held_out, &test)?;
        }
        write_rest(classes.len(), LISTED_CLASSES, f)
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(None, f)
    }
}

impl Findings {
    /// The summary, which names the file of the `model` if there is one.
    pub fn write(&self, model: Option<&str>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", printable(&self.sentence))?;
        let model = model.map(|path| ("model", path.into()));
        for (name, value) in model.into_iter().chain(self.data_lines()).chain(self.result_lines()) {
            writeln!(f, "{name:<19}{}", printable(&value))?;
        }
        if !self.classes.is_empty() {
            writeln!(f)?;
            self.write_recall(f)?;
        }
        AnnotatorRecord::write(&self.annotators, f)?;
        self.write_feature_weights(f)?;
        self.write_importance(f)?;
        self.verdicts().try_for_each(|sentence| writeln!(f, "\n{}", printable(sentence)))
    }
}

impl AnnotatorRecord {
    /// Lists them after an empty line, if there are any.
    pub fn write(all: &[Self], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !all.is_empty() {
            writeln!(f, "\n{:<19}estimated accuracy", "annotator")?;
        }
        for Self { annotator, votes, accuracy } in all.iter().take(LISTED_ANNOTATORS) {
            writeln!(
                f,
                "  {:<16} {:6.2}% of {votes} votes",
                printable(annotator),
                100.0 * accuracy
            )?;
        }
        write_rest(all.len(), LISTED_ANNOTATORS, f)
    }
}

fn write_rest(all: usize, listed: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if all > listed {
        writeln!(f, "  and {} more, which the JSON lists", all - listed)
    } else {
        Ok(())
    }
}

fn search_text(candidates: &[Candidate]) -> String {
    let whole = candidates.iter().filter(|candidate| candidate.sample_rows.is_none()).count();
    let sizes = || candidates.iter().filter_map(|candidate| candidate.sample_rows);
    let range = |(least, most)| {
        if least == most { format!("{most}") } else { format!("{least} to {most}") }
    };
    match sizes().min().zip(sizes().max()).map(range) {
        Some(rows) if whole == 0 => {
            format!("{} candidates trained on samples of {rows} rows", candidates.len())
        }
        Some(rows) => format!(
            "{} candidates screened on samples of {rows} rows, then {whole} on all rows",
            candidates.len() - whole
        ),
        None if whole == 1 => "1 candidate".into(),
        None => format!("{whole} candidates"),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => {
            rounded(number.as_f64().unwrap_or_default(), 17)
        }
        other => other.to_string(),
    }
}
