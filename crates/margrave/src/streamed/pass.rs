//! One pass over some rows: each machine's loss and gradient, and perhaps its Hessian on a sample.

use super::loss::{Loss, Totals};
use super::problem::{Design, Problem};
use crate::backend::Basis;
use crate::data::Matrix;
use crate::error::{Error, Result};
use crate::linalg::{self, Aligned, PADDING, Real, UPDATED_ROWS};
use crate::run::Run;
use crate::threads;

/// Rows that are added to a Hessian at once. More make fewer passes over it, and leave the cache.
const ADDED: usize = 192;
/// A pass is cut into at most this many sums, with at most so many numbers in all.
const MOST_PIECES: (usize, usize) = (64, 1 << 23);
/// In batches of the back end.
const SHORTEST_PIECE: usize = 20;

/// What is wanted of every row.
#[derive(Clone, Debug)]
pub struct Request {
    /// The smoothing of the Huber loss, or 0 for the squared loss.
    pub smoothing: f64,
    /// The size of a usual target.
    pub unit: f64,
    /// For each machine that is still at work: its x, and the chance that a row on which the loss
    /// curves most is in its Hessian, or 0.
    pub points: Vec<Option<(Vec<f64>, f64)>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Term {
    /// The position among the problem's sides.
    pub class: u32,
    /// A row with 0 takes no part.
    pub c: f64,
    /// The margin to reach, or the number.
    pub target: f64,
    /// The factor on ε.
    pub tube: f64,
}

pub(crate) struct Partition<'a> {
    pub features: &'a Matrix<'a>,
    pub terms: &'a [Term],
    /// The position of its first row in the whole table.
    pub first: usize,
}

/// One machine's share of a pass.
#[derive(Clone, Default)]
struct Tally {
    /// The [`Totals`] and the gradient.
    sums: Vec<f64>,
    /// The (row, weight) of those that go into the Hessian.
    sampled: Vec<(usize, f64)>,
}

/// A number in [0, 1) that only the position and the seed decide (SplitMix64), so that a sample is the
/// same however the table is cut.
pub(crate) fn chance(position: usize, seed: u64) -> f64 {
    let mut bits = (position as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        ^ seed.wrapping_mul(0xD6E8_FEB8_6659_FD93);
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((bits ^ bits >> 31) >> 11) as f64 / (1u64 << 53) as f64
}

impl Request {
    pub(super) fn loss(&self) -> Loss {
        let Self { smoothing, unit, .. } = *self;
        if smoothing > 0.0 { Loss::Huber { smoothing, unit } } else { Loss::Squared }
    }

    /// The length of one machine's part of the sums.
    pub(super) fn length((x, share): &(Vec<f64>, f64)) -> usize {
        Totals::LENGTH + x.len() + if *share > 0.0 { x.len() * (x.len() + 1) / 2 } else { 0 }
    }
}

impl Problem<'_> {
    /// For each machine at work: the [`Totals`], the gradient, and any
    /// upper triangle of the Hessian. The sums of several partitions add up.
    pub fn sums(&self, partition: &Partition, request: &Request, run: &Run) -> Result<Vec<f64>> {
        let fits = |(point, columns): (&Option<(Vec<f64>, f64)>, &Vec<u32>)| {
            point.as_ref().is_none_or(|point| point.0.len() == columns.len() + 1)
        };
        if request.points.len() != self.columns.len()
            || !request.points.iter().zip(&self.columns).all(fits)
        {
            return Err(Error::Data("the request is for another model".into()));
        }
        let sums = match &self.design {
            Design::Basis(Basis::Single(tiles), ..) => Pass {
                problem: self,
                partition,
                request,
                run,
                write: &|rows, lines| tiles.write(rows, lines),
            }
            .sums(),
            Design::Basis(Basis::Double(tiles), ..) => Pass {
                problem: self,
                partition,
                request,
                run,
                write: &|rows, lines| tiles.write(rows, lines),
            }
            .sums(),
            Design::Features => {
                let write = &|rows: &Matrix, lines: &mut [&mut [f64]]| {
                    lines.iter_mut().enumerate().for_each(|(row, line)| rows.copy_row(row, line))
                };
                Pass { problem: self, partition, request, run, write }.sums()
            }
        };
        run.check_cancelled().map(|()| sums)
    }
}

type Write<'a, T> = &'a (dyn Fn(&Matrix, &mut [&mut [T]]) + Sync);

struct Pass<'a, T> {
    problem: &'a Problem<'a>,
    partition: &'a Partition<'a>,
    request: &'a Request,
    run: &'a Run<'a>,
    write: Write<'a, T>,
}

impl<T: Real> Pass<'_, T> {
    fn batch(&self) -> usize {
        self.problem.design.batch().0
    }

    fn sums(&self) -> Vec<f64> {
        let (points, terms) = (&self.request.points, self.partition.terms);
        let is_wanted = |&row: &usize| {
            terms[row].c > 0.0
                && self.problem.sides[terms[row].class as usize]
                    .iter()
                    .any(|side| points[side.machine].is_some())
        };
        let rows = Vec::from_iter((0..terms.len()).filter(is_wanted));
        let numbers: usize = points.iter().flatten().map(|point| point.0.len()).sum();
        let count = (MOST_PIECES.1 / numbers.max(1)).clamp(2, MOST_PIECES.0);
        let pieces = Vec::from_iter(
            rows.chunks(rows.len().div_ceil(count).max(SHORTEST_PIECE * self.batch())),
        );
        let work = rows.len() * self.problem.width * self.problem.design.cost();
        let mut totals = self.tally(&[]);
        for piece in threads::collect(work, pieces.len(), |at| self.tally(pieces[at])) {
            for (total, own) in totals.iter_mut().zip(piece) {
                linalg::add_scaled(1.0, &own.sums, &mut total.sums);
                total.sampled.extend(own.sampled);
            }
        }
        let hessian = |machine: usize| match points[machine] {
            Some((_, share)) if share > 0.0 => self.hessian(machine, &totals[machine].sampled),
            _ => Vec::new(),
        };
        let hessians = threads::collect(work, points.len(), hessian);
        totals
            .into_iter()
            .zip(hessians)
            .flat_map(|(tally, hessian)| tally.sums.into_iter().chain(hessian))
            .collect()
    }

    /// Calls `visit(position, values)` for each of some rows.
    fn for_each_line(&self, rows: &[usize], mut visit: impl FnMut(usize, &[T])) {
        let (width, stride) = (self.problem.width, self.problem.width.next_multiple_of(PADDING));
        let mut table = Aligned::<T>::zeros(self.batch().min(rows.len()) * stride);
        for (rows, first) in rows
            .chunks(self.batch())
            .zip((0..).step_by(self.batch()))
            .take_while(|_| self.run.check_cancelled().is_ok())
        {
            let mut lines = Vec::from_iter(
                table.chunks_mut(stride).take(rows.len()).map(|line| &mut line[..width]),
            );
            (self.write)(&self.partition.features.select(rows), &mut lines);
            lines.iter().zip(first..).for_each(|(line, at)| visit(at, line));
        }
    }

    /// Those of a row's values that a machine uses.
    fn own<'v>(&self, machine: usize, values: &'v [T], scratch: &'v mut Vec<T>) -> &'v [T] {
        let columns = &self.problem.columns[machine];
        if columns.len() == values.len() {
            return values;
        }
        scratch.clear();
        scratch.extend(columns.iter().map(|&column| values[column as usize]));
        scratch
    }

    fn tally(&self, rows: &[usize]) -> Vec<Tally> {
        let (loss, points, Problem { constant, epsilon, sides, .. }) =
            (self.request.loss(), &self.request.points, self.problem);
        let empty = |point: &Option<(Vec<f64>, f64)>| Tally {
            sums: point
                .as_ref()
                .map_or(Vec::new(), |point| vec![0.0; Totals::LENGTH + point.0.len()]),
            sampled: Vec::new(),
        };
        let (mut tallies, mut scratch) = (Vec::from_iter(points.iter().map(empty)), Vec::new());
        self.for_each_line(rows, |at, values| {
            let (row, term) = (rows[at], self.partition.terms[rows[at]]);
            for side in &sides[term.class as usize] {
                let Some((x, share)) = &points[side.machine] else { continue };
                let values = self.own(side.machine, values, &mut scratch);
                let output = linalg::dot(values, x) + constant * x[values.len()];
                // Each edge is a sign, and the excess on that side of an output of 0.
                let tube = epsilon * term.tube;
                let edges: &[(f64, f64)] = match side.sign {
                    0.0 => &[(1.0, term.target - tube), (-1.0, -term.target - tube)],
                    sign => &[(sign, term.target)],
                };
                let (c, Tally { sums, sampled }) =
                    (term.c * side.factor, &mut tallies[side.machine]);
                let (mut pull, mut curved) = (0.0, 0.0);
                for &(sign, start) in edges {
                    let Some((totals, slope)) = loss.at(start, sign * output) else { continue };
                    totals.add_to(c, sums);
                    (pull, curved) = (pull - sign * c * slope, curved + totals.curved);
                }
                if pull != 0.0 {
                    linalg::add_scaled(pull, values, &mut sums[Totals::LENGTH..]);
                    sums[Totals::LENGTH + values.len()] += pull * constant;
                }
                let odds = (share * curved).min(1.0);
                if odds > 0.0 && chance(self.partition.first + row, u64::MAX) < odds {
                    sampled.push((row, loss.max_curvature() * c * curved / odds));
                }
            }
        });
        tallies
    }

    /// The upper triangle of Σ weight·v·vᵀ.
    fn hessian(&self, machine: usize, sampled: &[(usize, f64)]) -> Vec<f64> {
        const PANEL: usize = 8 * UPDATED_ROWS;
        let size = self.problem.columns[machine].len() + 1;
        let stride = size.next_multiple_of(PADDING);
        let (mut negated, mut lines) = (
            Aligned::zeros(size.next_multiple_of(UPDATED_ROWS) * stride),
            Aligned::zeros(ADDED * stride),
        );
        for sampled in sampled.chunks(ADDED).take_while(|_| self.run.check_cancelled().is_ok()) {
            let lines = &mut lines[..sampled.len() * stride];
            let tasks =
                sampled.chunks(2 * self.batch()).zip(lines.chunks_mut(2 * self.batch() * stride));
            threads::for_each(
                sampled.len() * self.problem.width * self.problem.design.cost(),
                tasks,
                |(sampled, lines)| {
                    let mut scratch = Vec::new();
                    self.for_each_line(
                        &Vec::from_iter(sampled.iter().map(|each| each.0)),
                        |at, values| {
                            let (line, root) =
                                (&mut lines[at * stride..][..size], sampled[at].1.sqrt());
                            line.iter_mut()
                                .zip(self.own(machine, values, &mut scratch))
                                .for_each(|(out, &value)| *out = root * value.into());
                            line[size - 1] = root * self.problem.constant;
                        },
                    );
                },
            );
            let tasks = negated.chunks_mut(PANEL * stride).zip((0..).step_by(PANEL));
            threads::for_each(sampled.len() * size * size, tasks, |(rows, first)| {
                linalg::subtract_products(lines, stride, first, rows)
            });
        }
        (0..size)
            .flat_map(|line| &negated[line * stride..][line..size])
            .map(|value| -value)
            .collect()
    }
}
