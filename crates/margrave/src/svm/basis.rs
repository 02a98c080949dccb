//! Chooses a reduced basis: rows that are support vectors of an exact fit on a sample, the *pilot*.

use super::family::Family;
use super::members::Members;
use super::pairs::class_pairs;
use super::{Machine, QualityMode, Svm, SvmParts};
use crate::data::{Dataset, Scaler, first_copies};
use crate::error::{Error, Result};
use crate::memory::has_room;
use crate::run::{Run, RunOptions};
use crate::solver::{FitReport, Status};
use crate::streamed::{Design, bytes_needed, chance};

/// The pilot has so many rows for each of the basis, and at least the second number, if they are no
/// more than a quarter of the table. More would find truer support vectors, in quadratic time.
const PILOT_ROWS: (usize, usize) = (4, 6000);
/// A rare class has about this many rows in the pilot, or all its own; and in the basis, if there is room.
const FEWEST_OF_A_CLASS: f64 = 25.0;
/// The pilot's gamma keeps so many bits. The rest depend on the order of a sum, and would change its path.
const GAMMA_BITS: u32 = 16;
/// The pilot need only find its support vectors, so it stops early.
const PILOT_TOL: f64 = 0.05;
const PILOT_STEPS_PER_ROW: u64 = 20;
/// With many classes, a pair uses only part of the basis, so that all Hessians have about this many numbers.
const CURVATURE: usize = 1 << 25;

/// The rows of a pilot, among some that start at the position `first` of a table. `sizes` are its
/// classes', or in regression its one; `classes` are those of these rows, unless their weight is 0.
/// For a basis of 0 it has only a few of each class.
pub fn pilot_rows(
    (basis, seed): (usize, u64),
    sizes: &[usize],
    first: usize,
    classes: impl Iterator<Item = Option<usize>>,
) -> Vec<usize> {
    let rows: usize = sizes.iter().sum();
    let wanted = basis
        .saturating_mul(PILOT_ROWS.0)
        .max(PILOT_ROWS.1 * basis.min(1))
        .min(rows / 4)
        .max(basis.saturating_mul(2));
    let share =
        |class: usize| (wanted as f64 / rows as f64).max(FEWEST_OF_A_CLASS / sizes[class] as f64);
    let is_drawn = |&(row, class): &(usize, Option<usize>)| {
        class.is_some_and(|class| chance(first + row, seed) < share(class))
    };
    classes.enumerate().filter(is_drawn).map(|(row, _)| row).collect()
}

impl Svm {
    /// A model on a basis of up to `size` of the pilot's rows, whose coefficients are all 0.
    /// The kernel has its gamma.
    pub(super) fn template_parts(
        &self,
        size: usize,
        pilot: &Dataset,
        scaler: &Scaler,
        run: &Run,
    ) -> Result<SvmParts> {
        let (members, features) =
            (Members::new(pilot, self.formulation)?, scaler.apply(pilot.features())?);
        let first = first_copies(&features, &Vec::from_iter(0..features.rows() as u32));
        let classes = members.rows.iter().filter(|own| !own.is_empty()).count();
        check_room(size.min(distinct(&first)), classes)?;
        let steps = PILOT_STEPS_PER_ROW * pilot.rows() as u64;
        let options = RunOptions {
            tol: PILOT_TOL,
            max_iter: Some(steps),
            progress: None,
            time_limit: run.time_left().map(|left| left / 4),
            ..run.options.clone()
        };
        let kernel = self.kernel.resolve(&features, &members.weights)?;
        let rough =
            kernel.gamma().map_or(kernel.clone(), |gamma| kernel.with_gamma(shortened(gamma)));
        let exact = self.clone().kernel(rough).quality_mode(QualityMode::None).squared_loss(false);
        let run = options.start()?;
        let mut family = Family::new(&exact, pilot, &members, (&features, None), &run)?;
        let fitted = family.fit(&exact, false, &run)?;
        let mut parts = family.parts(self, &fitted, scaler, options.tol)?;
        parts.settings.kernel = kernel;
        let by_class =
            chosen(size, &first, &members, (&fitted.classes, &parts.support_rows), self.seed);
        (parts.support_rows, parts.support_counts) =
            (by_class.concat(), by_class.iter().map(Vec::len).collect());
        parts.support_vectors = features.select(&parts.support_rows);
        // Where every bias within some range is best, the fit stays at its start, so that is the middle.
        let targets = || pilot.targets().numbers().unwrap_or(&[0.0]).iter().copied();
        let bias = targets().fold(f64::MAX, f64::min).midpoint(targets().fold(f64::MIN, f64::max));
        let machine = |support: Vec<u32>| Machine {
            multipliers: vec![0.0; support.len()],
            support,
            bias: if self.formulation.is_regression() { bias } else { 0.0 },
            normaliser: 1.0,
            report: FitReport::new(Status::IterationLimit, 0, 0.0, 0.0, None),
        };
        parts.machines = columns_of_pairs(&parts).into_iter().map(machine).collect();
        Ok(parts)
    }
}

fn shortened(gamma: f64) -> f64 {
    let dropped = f64::MANTISSA_DIGITS - GAMMA_BITS;
    f64::from_bits((gamma.to_bits() + (1 << (dropped - 1))) >> dropped << dropped).min(f64::MAX)
}

/// The memory of a fit on a basis of this size, with so many classes.
pub(super) fn basis_bytes(size: usize, classes: usize) -> usize {
    let pairs = (classes * classes.saturating_sub(1) / 2).max(1);
    let columns = (CURVATURE / pairs).isqrt().max(2 * size / classes.max(2)).min(size);
    bytes_needed(size, std::iter::repeat_n(columns, pairs))
}

/// Fails if a fit on all of `data` would lack the memory for its basis. A search should ask first, or
/// it learns that only after all its fits on smaller samples.
pub fn check_basis(size: usize, data: &Dataset) -> Result<()> {
    let classes = data.class_sizes().len();
    check_room(size.min(data.rows()), classes).or_else(|_| {
        let first = first_copies(data.features(), &Vec::from_iter(0..data.rows() as u32));
        check_room(size.min(distinct(&first)), classes)
    })
}

/// `first` is each row's first copy.
fn distinct(first: &[u32]) -> usize {
    first.iter().zip(0..).filter(|&(&first, row)| first == row).count()
}

fn check_room(size: usize, classes: usize) -> Result<()> {
    let bytes = |size| basis_bytes(size, classes);
    if has_room(bytes(size)) {
        return Ok(());
    }
    let mut smaller = std::iter::successors(Some(size), |size| Some(size * 4 / 5 / 100 * 100));
    let fitting = smaller.find(|&size| has_room(bytes(size))).unwrap_or_default();
    Err(Error::Incompatible(format!(
        "a basis of {size} rows needs about {:.1} GB of memory, which is more than this process can \
         have; one of {} rows would fit",
        bytes(size) as f64 / 1e9,
        fitting.max(1)
    )))
}

/// Class by class: distinct rows at random, the support vectors before all others. Up to half of the
/// basis is first shared out evenly, or a rare class would have next to none. `first` is each row's first copy.
fn chosen(
    size: usize,
    first: &[u32],
    members: &Members,
    (classes, support): (&[usize], &[usize]),
    seed: u64,
) -> Vec<Vec<usize>> {
    let assured = (size / (2 * classes.len())).clamp(1, FEWEST_OF_A_CLASS as usize);
    let (mut supports, mut is_taken, mut ranked) =
        (vec![false; first.len()], vec![false; first.len()], Vec::new());
    support.iter().for_each(|&row| supports[row] = true);
    for (at, &class) in classes.iter().enumerate() {
        let mut own = Vec::from_iter(
            members.rows[class]
                .iter()
                .map(|&row| (f64::from(!supports[row]) + chance(row, !seed), at, row)),
        );
        own.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (rank, each) in own.iter_mut().take(assured).enumerate() {
            each.0 -= 2.0 * (assured - rank) as f64;
        }
        ranked.extend(own);
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.retain(|each| !std::mem::replace(&mut is_taken[first[each.2] as usize], true));
    let mut by_class = vec![Vec::new(); classes.len()];
    ranked.into_iter().take(size).for_each(|(_, at, row)| by_class[at].push(row));
    by_class.iter_mut().for_each(|rows| rows.sort_unstable());
    by_class
}

/// For each pair, the basis rows of its classes, and as many of the nearest others as there is room for.
fn columns_of_pairs(parts: &SvmParts) -> Vec<Vec<u32>> {
    let (size, classes) = (parts.support_rows.len(), parts.support_counts.len());
    let (pairs, all) = (class_pairs(classes).count(), Vec::from_iter(0..size as u32));
    let room = (CURVATURE / pairs).isqrt();
    let gram = (pairs > 1 && room < size)
        .then(|| Design::of_basis(&parts.settings.kernel, &parts.support_vectors)?.gram());
    let Some(gram) = gram.flatten() else { return vec![all; pairs] };
    let class_of = Vec::from_iter(
        (0..classes).flat_map(|class| std::iter::repeat_n(class, parts.support_counts[class])),
    );
    // For each class, the squared distance in the kernel's space from each basis row to its nearest.
    let mut distances = vec![f64::MAX; classes * size];
    for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
        let nearest = &mut distances[class_of[i] * size + j];
        *nearest = nearest.min(gram[i * size + i] + gram[j * size + j] - 2.0 * gram[i * size + j]);
    }
    let of_pair = |(a, b): (usize, usize)| {
        let is_own = |at: u32| [a, b].contains(&class_of[at as usize]);
        let distance = |at: u32| {
            if is_own(at) {
                f64::MIN
            } else {
                distances[a * size + at as usize] + distances[b * size + at as usize]
            }
        };
        let mut columns = all.clone();
        columns.sort_by(|&i, &j| distance(i).total_cmp(&distance(j)));
        columns.truncate(room.max(parts.support_counts[a] + parts.support_counts[b]).max(1));
        columns.sort_unstable();
        columns
    };
    class_pairs(classes).map(of_pair).collect()
}
