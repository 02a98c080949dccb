//! Which columns are the error bars of which features.

use margrave::Schema;

use super::namesakes::namesakes;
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
    /// Its place in a list, that list's length, and whether wildcards made the list.
    InOrder(usize, usize, bool),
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
            let is_wild = errors.len() > in_order.len();
            ties.extend(errors.iter().enumerate().map(|(at, error)| Tie {
                error,
                owner: Owner::InOrder(at, errors.len(), is_wild),
            }));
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
    let listed = ties.iter().filter(|tie| matches!(tie.owner, Owner::InOrder(..)));
    let namesakes = namesakes(
        &Vec::from_iter(numeric.iter().map(|each| &**each.1)),
        &Vec::from_iter(listed.map(|tie| &*tie.error.name)),
    );
    // Names that all tell their feature are a better guide than their order.
    let go_by_name = namesakes.iter().all(Option::is_some);
    let places: HashMap<&String, _> = numeric.iter().map(|each| (each.1, each)).collect();
    let (mut columns, mut namesakes) = (Vec::new(), namesakes.into_iter());
    for Tie { error, owner } in ties {
        let place = |feature: &Column| places.get(&feature.name).copied();
        let namesake = matches!(owner, Owner::InOrder(..)).then(|| namesakes.next()?).flatten();
        let unclear = |fault: &str| {
            Error::Usage(format!(
                "`errors` has the column {}, {fault}; give pairs such as depth=depth_err, or a pattern such as {{}}_err",
                quoted(&error.name)
            ))
        };
        let owner = match *owner {
            Owner::Matched(feature) => place(feature),
            Owner::Named(feature) => Some(place(feature).ok_or_else(|| {
                Error::Usage(format!(
                    "`errors` gives {} an error bar, but it is no numeric feature",
                    quoted(&feature.name)
                ))
            })?),
            Owner::InOrder(..) if go_by_name => namesake.map(|at| &numeric[at]),
            // The order in which a table has its columns says nothing of the features'.
            Owner::InOrder(.., true) if numeric.len() > 1 => match namesake {
                Some(_) => continue,
                None => return Err(unclear("whose name does not tell its feature")),
            },
            Owner::InOrder(at, count, _)
                if count == numeric.len() || count == 2 * numeric.len() =>
            {
                let own = at * numeric.len() / count;
                if namesake.is_some_and(|other| other != own) {
                    return Err(unclear(
                        "whose name tells another feature than its place in the list",
                    ));
                }
                Some(&numeric[own])
            }
            Owner::InOrder(_, count, _) => {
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

/// Lower errors are all negative. One among positive ones is a code for something else.
fn check_signs(table: &Table, column: &Column) -> Result<()> {
    let sizes =
        table.numbers(column, |_| true, "an error bar must be a number, or be left empty")?;
    let count = |sign: f64| sizes.iter().filter(|size| size * sign > 0.0).count();
    let sign = if count(-1.0) > count(1.0) { -1.0 } else { 1.0 };
    let remedy = "the column's other error bars have the other sign: correct it, or leave it empty if it is unknown";
    table.numbers(column, |size| size.is_nan() || size * sign >= 0.0, remedy).map(drop)
}
