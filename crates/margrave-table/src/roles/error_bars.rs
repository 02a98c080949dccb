//! Which columns are the error bars of which features.

use margrave::Schema;

use crate::column::{Column, Kind};
use crate::error::{Error, Result, abridged, quoted};
use crate::rows::Table;
use std::collections::HashMap;

/// How the user names error bars.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ErrorColumns {
    /// Lists of columns in the order of the features, of pairs `feature=error`, or of patterns in which
    /// `{}` stands for a feature's name.
    pub lists: Vec<String>,
    /// Each feature and error, by their exact names.
    pub pairs: Vec<(String, String)>,
    /// For features without names, which end in their error bars: the feature of each.
    pub unnamed: Vec<usize>,
}

/// An error column, and how it was tied to a feature.
pub(super) struct Tie<'t> {
    pub error: &'t Column,
    owner: Owner<'t>,
}

enum Owner<'t> {
    Named(&'t Column),
    /// By a pattern, which may also fit columns that are no features.
    Matched(&'t Column),
    /// Its place in a list, and that list's length.
    InOrder(usize, usize),
}

impl ErrorColumns {
    pub(super) fn ties<'t>(&self, table: &'t Table) -> Result<Vec<Tie<'t>>> {
        let mut ties = Vec::new();
        for (feature, error) in &self.pairs {
            ties.push(Tie {
                error: table.column(error)?,
                owner: Owner::Named(table.column(feature)?),
            });
        }
        for list in &self.lists {
            let mut in_order = Vec::new();
            for item in table.items(list) {
                match item.split_once('=') {
                    _ if table.find(item).is_some() => in_order.push(item.into()),
                    Some((feature, errors)) => {
                        let (feature, errors) =
                            (table.column(feature.trim())?, table.matching(&[errors.into()])?);
                        ties.extend(
                            errors
                                .into_iter()
                                .map(|error| Tie { error, owner: Owner::Named(feature) }),
                        );
                    }
                    None if item.contains("{}") => ties.extend(by_pattern(table, item)?),
                    None => in_order.push(item.into()),
                }
            }
            let errors = table.matching(&in_order)?;
            ties.extend(
                errors
                    .iter()
                    .enumerate()
                    .map(|(at, error)| Tie { error, owner: Owner::InOrder(at, errors.len()) }),
            );
        }
        Ok(ties)
    }
}

fn by_pattern<'t>(table: &'t Table, pattern: &str) -> Result<Vec<Tie<'t>>> {
    let mut ties = Vec::new();
    for feature in table.columns() {
        let name = pattern.replace("{}", &feature.name);
        let errors = match table.find(&name) {
            None if pattern.contains(['*', '?']) => table.matching(&[name]).unwrap_or_default(),
            found => Vec::from_iter(found),
        };
        let others = errors.into_iter().filter(|error| error.name != feature.name);
        ties.extend(others.map(|error| Tie { error, owner: Owner::Matched(feature) }));
    }
    if ties.is_empty() {
        return Err(table.origin().error(format!(
            "with a column's name in place of {{}}, {} matches no other; {}",
            quoted(pattern),
            table.names()
        )));
    }
    Ok(ties)
}

/// Adds the error bars of the `features` to their schema, and returns them in that order.
pub(super) fn append<'t>(
    table: &Table,
    ties: &[Tie<'t>],
    features: &[(&Column, Kind)],
    schema: &mut Schema,
) -> Result<Vec<&'t Column>> {
    let spans = schema.columns().into_iter().map(|column| column.1.start).zip(features);
    let numeric = Vec::from_iter(
        spans
            .filter(|(_, feature)| feature.1 == Kind::Numbers)
            .map(|(at, feature)| (at, &feature.0.name)),
    );
    let names = Names::new(numeric.iter().map(|each| &**each.1));
    let namesake = |error: &Column| names.namesake(&error.name);
    // Names that all tell their feature are a better guide than their order.
    let go_by_name = ties
        .iter()
        .all(|tie| !matches!(tie.owner, Owner::InOrder(..)) || namesake(tie.error).is_some());
    let mut columns = Vec::new();
    for Tie { error, owner } in ties {
        let place = |feature: &Column| numeric.iter().find(|each| *each.1 == feature.name);
        let owner = match *owner {
            Owner::Matched(feature) => place(feature),
            Owner::Named(feature) => Some(place(feature).ok_or_else(|| {
                Error::Usage(format!(
                    "`errors` gives {} an error bar, but it is no numeric feature",
                    quoted(&feature.name)
                ))
            })?),
            Owner::InOrder(..) if go_by_name => namesake(error).map(|at| &numeric[at]),
            Owner::InOrder(at, count) if count == numeric.len() || count == 2 * numeric.len() => {
                Some(&numeric[at * numeric.len() / count])
            }
            Owner::InOrder(_, count) => {
                return Err(Error::Usage(format!(
                    "`errors` lists {count} columns for {} numeric features ({}); give one or two for each, in that order, or pairs such as depth=depth_err",
                    numeric.len(),
                    abridged(numeric.iter().map(|each| each.1), 8)
                )));
            }
        };
        if let Some(&(at, _)) = owner {
            check_signs(table, error)?;
            schema.errors.push(at);
            schema.features.get_or_insert_default().push(error.name.clone());
            columns.push(*error);
        }
    }
    if columns.is_empty() && !ties.is_empty() {
        return Err(Error::Usage("`errors` matches the error bars of no numeric feature".into()));
    }
    Ok(columns)
}

/// The position of each feature by the words of its name, unless several have the same. A first word
/// that all have does not count.
struct Names(HashMap<Vec<String>, Option<usize>>);

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

impl Names {
    fn new<'n>(features: impl Iterator<Item = &'n str>) -> Self {
        let (features, mut places) = (Vec::from_iter(features.map(words)), HashMap::new());
        let shared =
            usize::from(features.iter().all(|own| own.len() > 1 && own[0] == features[0][0]));
        for (at, own) in features.iter().enumerate() {
            places
                .entry(own[shared..].to_vec())
                .and_modify(|place| *place = None)
                .or_insert(Some(at));
        }
        Self(places)
    }

    /// The one feature with the longest name that is part of an error's, as `f_depth` is of `depth_err`.
    fn namesake(&self, error: &str) -> Option<usize> {
        /// No feature's name has more words.
        const LONGEST: usize = 16;
        let words = words(error);
        let of_length = |length: usize| {
            Vec::from_iter(words.windows(length).filter_map(|part| self.0.get(part).copied()))
        };
        let found = (1..=LONGEST).rev().map(of_length).find(|found| !found.is_empty())?;
        found[0].filter(|_| found.len() == 1)
    }
}

/// Lower errors are all negative. One among positive ones is a code for something else.
fn check_signs(table: &Table, column: &Column) -> Result<()> {
    let sizes =
        table.numbers(column, |_| true, "an error bar must be a number, or be left empty")?;
    let count = |sign: f64| sizes.iter().filter(|size| size * sign > 0.0).count();
    let sign = if count(-1.0) > count(1.0) { -1.0 } else { 1.0 };
    let remedy = "the column's other error bars have the other sign: correct it, or leave it empty if it is unknown";
    table.numbers(column, |size| size.is_nan() || size * sign >= 0.0, remedy).map(drop)
}
