//! Data that is ready to validate on: its roles, its folds and its test set.

use margrave::internal::{Spelling, quoted};
use margrave::{Metric, Split, Stratum};
use margrave_table::internal::{Column, Data, ReadOptions, Roles, Target, Texts, Training};
use margrave_table::{Error, Result};

use super::searches::Measure;
use super::test_set::TestSet;
use crate::folds::{FoldOptions, FoldPlan, bins, drift_warning, shown_levels};
use crate::options::ScoreOptions;
use std::time::Instant;

/// How data is read, split and scored.
#[derive(Clone, Debug, Default)]
pub struct StudyOptions {
    /// The roles of the columns.
    pub roles: Roles,
    /// Whether the features are the values of a kernel.
    pub precomputed: bool,
    /// The folds. They are stratified on class and quality before any other column.
    pub folds: FoldOptions,
    /// The scores.
    pub scores: ScoreOptions,
    /// When a tuning is to have ended.
    pub deadline: Option<Instant>,
    /// How messages write options.
    pub spelling: Spelling,
}

impl StudyOptions {
    /// The options for reading, with the columns whose spelling matters.
    pub fn reading(&self, options: ReadOptions) -> ReadOptions {
        options.keeping(self.roles.as_text()).keeping(self.folds.identifiers())
    }
}

/// Data that is ready to validate on. Whatever can be wrong with it is found before any fit.
#[derive(Debug)]
pub struct Study {
    /// The rows. Its warnings include those about the folds and the test set.
    pub training: Training,
    /// The folds, one repeat after another.
    pub splits: Vec<Split>,
    /// Where each row stood in the data as it was read.
    pub positions: Vec<usize>,
    /// The columns that name the rows.
    pub(crate) ids: Vec<(String, Texts)>,
    /// The columns of `--stratify`, in the levels that a report shows.
    strata: Vec<(String, Texts)>,
    pub(super) plan: FoldPlan,
    pub(super) repeats: usize,
    pub(super) scores: ScoreOptions,
    pub(super) metric: Metric,
    /// What a search chooses by.
    pub(super) selection: Measure,
    /// Whether the user named the metric.
    pub(super) has_metric: bool,
    /// The column along which the folds go forward.
    pub(super) time: Option<String>,
    /// The position of the positive class, if there is one.
    pub(crate) positive: Option<usize>,
    pub(super) test: Option<TestSet>,
    pub(super) spelling: Spelling,
    pub(super) deadline: Option<Instant>,
}

impl Study {
    /// `data` is already filtered. `test` is not, and may be the table that `data` came from.
    pub fn new(mut data: Data, test: Option<Data>, options: StudyOptions) -> Result<Self> {
        let StudyOptions { mut roles, precomputed, folds, mut scores, spelling, deadline } =
            options;
        check_repetition(&scores, &folds, deadline.is_some())?;
        let (is_one_class, has_metric) =
            (matches!(roles.target, Target::Inliers(_)), scores.metric.is_some());
        let mut selection = scores.selection();
        if roles.target == Target::Either && scores.needs_classes() {
            roles.target = Target::Classes;
        }
        if is_one_class {
            // A target is about alarms, so there the outliers are the positive class.
            scores.positive = scores.target.map(|_| "-1".into());
        }
        roles.ignore.extend(folds.time.clone());
        roles.reserved.extend(folds.role_columns());
        if matches!(data, Data::Table(_)) {
            roles.reserved.extend(scores.truth.clone());
        }
        let mut training = roles.apply(&mut data, precomputed)?;
        if roles.target == Target::Either {
            roles.target =
                if training.classes().is_empty() { Target::Numbers } else { Target::Classes };
        }
        scores.metric = Some(scores.name(training.classes().is_empty())?);
        if is_one_class {
            training.dataset = training.dataset.learning_inliers();
            selection.take_if(|_| !has_metric && !has_outliers(&training));
        }
        let features = training.schema.column_names().unwrap_or_default();
        if let Some(truth) = scores.truth.as_ref().filter(|truth| features.contains(truth)) {
            return Err(Error::Usage(format!(
                "the column {} cannot be both the truth and a feature; add it to `ignore`",
                quoted(truth)
            )));
        }

        let positive = scores.positive(training.classes())?;
        check_decisions(&scores, &training, positive, precomputed)?;
        let (metric, strata) =
            (scores.metric(Some(&training.dataset))?, Stratum::of_data(&training.dataset));
        let selecting = ScoreOptions { metric: selection.or(scores.metric), ..scores.clone() };
        let selection = Measure {
            target: scores.target.zip(positive),
            ..Measure::new(selecting.metric(Some(&training.dataset))?, &selecting)
        };
        let plan = folds.plan(&data, strata)?.keeping_copies_together(training.dataset.features());
        let mut splits = plan.splits()?;
        if folds.time.is_some() && !is_one_class {
            without_early_splits(&mut splits, &training);
        }
        training.warnings.extend(plan.divided(&splits));
        if let Some(groups) = plan.groups() {
            training.dataset = training.dataset.with_groups(groups)?;
        }

        if plan.is_dealt() {
            training.warnings.extend(drift_warning(&data, &training.dataset));
        }

        let shown = |entries: &[String], show: fn(&Column) -> Texts| match &data {
            Data::Table(table) => table
                .matching(entries)
                .map(|all| all.into_iter().map(|c| (c.name.clone(), show(c))).collect()),
            Data::Sparse(_) => Ok(Vec::new()),
        };
        let (strata, ids) = (
            shown(&folds.stratify, shown_levels)?,
            shown(&roles.ids, |column| column.texts().into_owned())?,
        );
        let (positions, truth) = (data.positions(), scores.truth.as_deref());
        let test = test
            .map(|test| {
                TestSet::new(test, (truth, &roles), &training, &positions, precomputed, &metric)
            })
            .transpose()?;
        training.warnings.extend(test.iter().flat_map(|test| test.warnings.clone()));
        training.warnings.iter_mut().for_each(|warning| *warning = spelling.apply(warning));
        Ok(Self {
            deadline,
            spelling,
            training,
            repeats: folds.repeats,
            splits,
            positions,
            ids,
            strata,
            plan,
            scores,
            metric,
            selection,
            has_metric,
            time: folds.time,
            positive,
            test,
        })
    }

    /// Every column that the folds are stratified on, by name.
    pub(crate) fn shown_strata(&self) -> Vec<(String, Texts)> {
        let (data, mut classes) = (&self.training.dataset, Texts::default());
        let label = match data.targets().labels() {
            Ok(labels) => {
                labels
                    .indices()
                    .iter()
                    .for_each(|&class| _ = classes.push(&labels.classes()[class].to_string()));
                classes
            }
            Err(_) => bins(data.targets().numbers().unwrap_or_default()),
        };
        let quarters = data.quality().map(|quality| {
            let mut texts = Texts::default();
            quality
                .ranks()
                .iter()
                .for_each(|rank| _ = texts.push(&format!("{} of 4", 1 + (4.0 * rank) as usize)));
            ("quality".into(), texts)
        });
        [("label".into(), label)].into_iter().chain(quarters).chain(self.strata.clone()).collect()
    }

    pub(super) fn measure(&self) -> Measure {
        Measure::new(self.metric.clone(), &self.scores)
    }

    /// Whether the folds of one repeat divide the rows among them.
    pub(crate) fn holds_out_each_row(&self) -> bool {
        let mut rows = Vec::from_iter(
            self.splits[..self.folds()].iter().flat_map(|split| &split.test).copied(),
        );
        rows.sort_unstable();
        rows.into_iter().eq(0..self.training.dataset.rows())
    }

    pub(super) fn folds(&self) -> usize {
        self.splits.len() / self.repeats
    }
}

/// Whether any of a one-class model's rows is labelled −1.
pub(super) fn has_outliers(training: &Training) -> bool {
    training.dataset.class_sizes()[0] > 0
}

/// Leaves out the first periods, for as long as they have only one class to learn from.
fn without_early_splits(splits: &mut Vec<Split>, training: &Training) {
    let Ok(labels) = training.dataset.targets().labels() else { return };
    let class = |row: &usize| labels.indices()[*row];
    let is_mixed =
        |split: &Split| split.train.iter().any(|row| class(row) != class(&split.train[0]));
    splits.drain(..splits.iter().position(is_mixed).unwrap_or(0));
}

/// Fails if the search is to be repeated where it cannot be.
fn check_repetition(scores: &ScoreOptions, folds: &FoldOptions, has_budget: bool) -> Result<()> {
    let repeating = [("nested", scores.nested), ("permutations", scores.permutations > 0)];
    if let Some((name, _)) = repeating.iter().find(|option| option.1 && has_budget) {
        let fault =
            "repeats the whole search, which a `time_budget` cannot plan for; leave one out";
        return Err(Error::Usage(format!("`{name}` {fault}")));
    }
    if scores.nested && folds.splits.is_some() {
        let fault = "`nested` divides each training part again, which `cv` cannot; give `group`, `time` or a `fold_column` in its place";
        return Err(Error::Usage(fault.into()));
    }
    folds.check()
}

fn check_decisions(
    scores: &ScoreOptions,
    training: &Training,
    positive: Option<usize>,
    precomputed: bool,
) -> Result<()> {
    scores.target.map_or(Ok(()), margrave::Target::check)?;
    Err(Error::Usage(match (scores.target, positive) {
        (Some(_), _) if training.classes().is_empty() => {
            "`target` needs a learner of classes".into()
        }
        (Some(_), None) => {
            "`target` needs to know which of the classes is meant; name it with `positive`".into()
        }
        _ if scores.importance && precomputed => {
            "`importance` needs features, not a precomputed kernel".into()
        }
        _ => return Ok(()),
    }))
}
