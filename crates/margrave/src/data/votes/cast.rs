//! Who voted for which class of each row.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Votes {
    pub(super) names: Vec<String>,
    /// Each (annotator, class) that occurs, in that order.
    pub(super) kinds: Vec<(usize, usize)>,
    /// Each row's votes, as positions among those.
    pub(super) rows: Vec<Vec<u32>>,
    pub(super) classes: usize,
}

impl Votes {
    /// From each vote's row, annotator and class.
    pub fn new(rows: usize, classes: usize, cast: Vec<(usize, String, usize)>) -> Self {
        let cast = one_each(cast);
        let mut places: BTreeMap<(&str, usize), u32> =
            cast.iter().map(|(_, name, class)| ((name.as_str(), *class), 0)).collect();
        let (mut names, mut kinds) = (Vec::<String>::new(), Vec::new());
        for (&(name, class), place) in &mut places {
            names.extend(names.last().is_none_or(|last| last != name).then(|| name.into()));
            *place = kinds.len() as u32;
            kinds.push((names.len() - 1, class));
        }
        let mut rows = vec![Vec::new(); rows];
        cast.iter()
            .for_each(|(row, name, class)| rows[*row].push(places[&(name.as_str(), *class)]));
        // So that no sum depends on the order in which the votes came.
        rows.iter_mut().for_each(|votes| votes.sort_unstable());
        Self { names, kinds, rows, classes }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let rows = rows.iter().map(|&row| self.rows[row].clone()).collect();
        Self { names: self.names.clone(), kinds: self.kinds.clone(), rows, classes: self.classes }
    }

    /// Each class's share of each row's votes.
    pub fn shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.rows.len() * self.classes];
        for (votes, shares) in self.rows.iter().zip(shares.chunks_mut(self.classes)) {
            votes
                .iter()
                .for_each(|&kind| shares[self.kinds[kind as usize].1] += 1.0 / votes.len() as f64);
        }
        shares
    }

    /// The kind, the annotator and the class of each of a row's votes.
    pub(super) fn on(&self, row: usize) -> impl Iterator<Item = (usize, usize, usize)> + Clone {
        self.rows[row].iter().map(|&kind| {
            let (annotator, class) = self.kinds[kind as usize];
            (kind as usize, annotator, class)
        })
    }

    /// How many of a row's votes each class has.
    pub(super) fn count(&self, row: usize, counts: &mut [f64]) {
        counts.fill(0.0);
        self.on(row).for_each(|(.., class)| counts[class] += 1.0);
    }

    /// Of a table that has an entry for each class in each line.
    pub(super) fn line<'t>(&self, table: &'t [f64], at: usize) -> &'t [f64] {
        &table[at * self.classes..][..self.classes]
    }
}

/// Leaves each known annotator one vote on a row. One name on all votes tells nobody apart.
fn one_each(cast: Vec<(usize, String, usize)>) -> Vec<(usize, String, usize)> {
    if cast.iter().all(|vote| vote.1 == cast[0].1) {
        return cast;
    }
    let (unknown, known): (Vec<_>, Vec<_>) = cast.into_iter().partition(|vote| vote.1.is_empty());
    let mut given = BTreeMap::<_, Vec<usize>>::new();
    known
        .into_iter()
        .for_each(|(row, name, class)| given.entry((row, name)).or_default().push(class));
    let choice = |((row, name), classes): ((usize, String), Vec<usize>)| {
        let mut counts = BTreeMap::new();
        classes.iter().for_each(|class| *counts.entry(class).or_insert(0) += 1);
        Some((row, name, *classes.iter().max_by_key(|class| counts[class])?))
    };
    given.into_iter().filter_map(choice).chain(unknown).collect()
}

pub(super) fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
