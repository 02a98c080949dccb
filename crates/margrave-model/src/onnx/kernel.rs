//! Kernel sums as two matrix products, with one function between them.
//!
//! A row x gains two columns, 1 and ‖x‖², so that the first product is the whole argument of the
//! kernel. The support vectors go in blocks, whose values stay in the processor's cache, and whose
//! sums are added in doubles.

use margrave::internal::SvmParts;
use margrave::{Kernel, Matrix};

use super::graph::{Element, Tensor};

/// More support vectors in a block would leave the cache, and fewer would make more nodes.
const BLOCK: usize = 512;
/// The products are in floats if those are this close to doubles, on so many of the support vectors.
/// The promise is ten times as much. It shrinks with decision values that vary by less than 1.
const FLOAT_ERROR: f64 = 1e-4;
const SAMPLE: usize = 16;

/// (column, value), ascending.
pub(super) type Entries = Vec<(usize, f64)>;

/// The entries of each row that are not 0, numbered among the columns that have any; and those columns.
pub(super) fn compact(matrix: &Matrix) -> (Vec<Entries>, Vec<usize>) {
    let stored = |row: usize| match matrix.sparsity() {
        Some((starts, columns)) => {
            columns[starts[row]..starts[row + 1]].iter().map(|&at| at as usize).collect()
        }
        None => Vec::from_iter(0..matrix.columns()),
    };
    let entries = |row: usize| {
        stored(row)
            .into_iter()
            .map(|at| (at, matrix.get(row, at)))
            .filter(|entry| entry.1 != 0.0)
            .collect()
    };
    let mut rows: Vec<Entries> = (0..matrix.rows()).map(entries).collect();
    let mut columns: Vec<usize> = rows.iter().flatten().map(|entry| entry.0).chain([0]).collect();
    columns.sort_unstable();
    columns.dedup();
    rows.iter_mut()
        .flatten()
        .for_each(|entry| entry.0 = columns.partition_point(|&at| at < entry.0));
    (rows, columns)
}

pub(super) struct Expansion<'a> {
    kernel: &'a Kernel,
    /// The columns in which a support vector is not 0.
    pub columns: Vec<usize>,
    /// Under the RBF kernel, dense rows are measured from their mean.
    centre: Vec<f64>,
    vectors: Vec<Entries>,
    /// For each support vector, what it adds in favour of its class against each; or to the one output.
    coefficients: Vec<Vec<f64>>,
    /// The support vectors of each class, or all as one group.
    groups: Vec<Vec<usize>>,
}

impl<'a> Expansion<'a> {
    pub fn new(parts: &'a SvmParts) -> Self {
        let ((mut vectors, columns), kernel) =
            (compact(&parts.support_vectors), &parts.settings.kernel);
        let mut centre = vec![0.0; columns.len()];
        let is_dense =
            4 * vectors.iter().map(Vec::len).sum::<usize>() >= vectors.len() * columns.len();
        if is_dense && matches!(kernel, Kernel::Rbf { .. }) {
            vectors
                .iter()
                .flatten()
                .for_each(|&(at, value)| centre[at] += value / vectors.len() as f64);
            for vector in &mut vectors {
                let mut centred: Entries = centre.iter().map(|mean| -mean).enumerate().collect();
                vector.iter().for_each(|&(at, value)| centred[at].1 += value);
                *vector = centred;
            }
        }
        let (coefficients, groups) = match parts.machines.len() {
            1 => of_one_machine(parts),
            _ => of_pairs(parts),
        };
        Self { kernel, columns, centre, vectors, coefficients, groups }
    }

    /// The numbers that the runtime will hold.
    pub fn size(&self) -> usize {
        self.vectors.len() * (self.columns.len() + self.groups.len())
    }

    /// The sums of all groups, side by side. `outside` is each row's squared length in other columns.
    pub fn sums<'g>(&self, features: Tensor<'g>, outside: Option<Tensor<'g>>) -> Tensor<'g> {
        let (graph, element) = (
            features.graph,
            if self.float_error() <= FLOAT_ERROR { Element::Float } else { Element::Double },
        );
        let centred = features - graph.doubles(self.centre.iter().copied());
        let squares =
            outside.into_iter().fold((centred * centred).row_sums(), |sum, rest| sum + rest);
        let rows = graph.concat(&[centred, squares * 0.0 + 1.0, squares]).cast(element);
        let block_sums = |block: &[usize]| {
            let of_vector = |(at, &vector): (usize, &usize)| {
                self.argument(vector).into_iter().map(move |(row, value)| (row, at, value))
            };
            let entries: Vec<_> = block.iter().enumerate().flat_map(of_vector).collect();
            let arguments = rows.with(
                "MatMul",
                graph.matrix(element, [self.columns.len() + 2, block.len()], &entries),
            );
            let coefficients =
                block.iter().flat_map(|&vector| self.coefficients[vector].iter().copied());
            let coefficients =
                graph.reals(element, &[block.len(), self.groups.len()], coefficients);
            self.values(arguments).with("MatMul", coefficients).cast(Element::Double)
        };
        let group_sums = |group: &Vec<usize>| {
            let zeros = || squares * graph.doubles(vec![0.0; self.groups.len()]);
            group
                .chunks(BLOCK)
                .map(block_sums)
                .reduce(|sum, block| sum + block)
                .unwrap_or_else(zeros)
        };
        graph.concat(&Vec::from_iter(self.groups.iter().map(group_sums)))
    }

    /// What an extended row is multiplied by, for the kernel's argument with one support vector.
    fn argument(&self, vector: usize) -> Entries {
        let (entries, width, gamma) =
            (&self.vectors[vector], self.columns.len(), self.kernel.gamma().unwrap_or(1.0));
        let (factor, constant, on_square) = match *self.kernel {
            Kernel::Poly { coef0, .. } | Kernel::Sigmoid { coef0, .. } => (gamma, coef0, 0.0),
            _ => (
                2.0 * gamma,
                -gamma * entries.iter().map(|entry| entry.1 * entry.1).sum::<f64>(),
                -gamma,
            ),
        };
        entries
            .iter()
            .map(|&(at, value)| (at, factor * value))
            .chain([(width, constant), (width + 1, on_square)])
            .collect()
    }

    fn values<'g>(&self, arguments: Tensor<'g>) -> Tensor<'g> {
        match *self.kernel {
            Kernel::Poly { degree: 0, .. } => arguments.with("Sub", arguments).map("Exp"),
            Kernel::Poly { degree, .. } => {
                (0..degree.ilog2()).rev().fold(arguments, |power, bit| {
                    if degree >> bit & 1 == 1 { power * power * arguments } else { power * power }
                })
            }
            Kernel::Sigmoid { .. } => arguments.map("Tanh"),
            _ => arguments.map("Exp"),
        }
    }

    fn value(&self, argument: f64) -> f64 {
        match *self.kernel {
            Kernel::Poly { degree, .. } => argument.powf(degree.into()),
            Kernel::Sigmoid { .. } => argument.tanh(),
            _ => argument.exp(),
        }
    }

    /// The largest difference that rounding every step to a float makes, on a sample of the support
    /// vectors that includes the one farthest out; as a share of the decision values' range, if that is below 1.
    fn float_error(&self) -> f64 {
        let square = |vector: &&Entries| vector.iter().map(|entry| entry.1 * entry.1).sum::<f64>();
        let farthest = self.vectors.iter().max_by(|a, b| square(a).total_cmp(&square(b)));
        let arguments: Vec<Entries> =
            (0..self.vectors.len()).map(|vector| self.argument(vector)).collect();
        let sums_on = |query: &Entries| {
            let mut row = vec![0.0; self.columns.len()];
            query.iter().for_each(|&(at, value)| row[at] = value);
            row.extend([1.0, square(&query)]);
            let group_sums = |group: &Vec<usize>| {
                // Each sum, exact and rough.
                let mut totals = vec![[0.0; 2]; self.groups.len()];
                for block in group.chunks(BLOCK) {
                    let mut sums = vec![0.0_f32; totals.len()];
                    for &vector in block {
                        let terms =
                            || arguments[vector].iter().map(|&(at, factor)| (row[at], factor));
                        let exact = self.value(terms().map(|(x, factor)| x * factor).sum());
                        let rough = self.value(
                            terms().map(|(x, factor)| x as f32 * factor as f32).sum::<f32>().into(),
                        );
                        for ((sum, total), &coefficient) in
                            sums.iter_mut().zip(&mut totals).zip(&self.coefficients[vector])
                        {
                            *sum += rough as f32 * coefficient as f32;
                            total[0] += exact * coefficient;
                        }
                    }
                    totals.iter_mut().zip(sums).for_each(|(total, sum)| total[1] += f64::from(sum));
                }
                totals
            };
            Vec::from_iter(self.groups.iter().flat_map(group_sums))
        };
        let sample =
            self.vectors.iter().step_by(self.vectors.len().div_ceil(SAMPLE).max(1)).chain(farthest);
        let (sums, count) = (Vec::from_iter(sample.map(sums_on)), self.groups.len());
        let errors = sums.iter().flatten().map(|[exact, rough]| (rough - exact).abs());
        // A tiny gamma leaves only the last digits of kernel values to tell rows apart.
        let range = |at: usize| {
            let mirrored = |row: &[[f64; 2]]| {
                if count > 1 { row[at % count * count + at / count][0] } else { 0.0 }
            };
            let values = || sums.iter().map(|row| row[at][0] - mirrored(row));
            values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
        };
        let machines = (0..count * count).filter(|at| count == 1 || at / count < at % count);
        errors
            .max_by(f64::total_cmp)
            .map_or(0.0, |error| error / machines.map(range).fold(1.0, f64::min))
    }
}

/// In a mixed order, so that a block's terms cancel as they go.
fn of_one_machine(parts: &SvmParts) -> (Vec<Vec<f64>>, Vec<Vec<usize>>) {
    let mut coefficients = vec![vec![0.0]; parts.support_rows.len()];
    parts.machines[0]
        .coefficients()
        .for_each(|(at, coefficient)| coefficients[at as usize][0] = coefficient);
    let mut order = Vec::from_iter(0..coefficients.len());
    order.sort_by_key(|&at| (at as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    (coefficients, vec![order])
}

fn of_pairs(parts: &SvmParts) -> (Vec<Vec<f64>>, Vec<Vec<usize>>) {
    let (classes, mut next, mut machines) =
        (parts.support_counts.len(), 0.., parts.machines.iter());
    let groups: Vec<Vec<usize>> =
        parts.support_counts.iter().map(|&count| next.by_ref().take(count).collect()).collect();
    let (mut coefficients, mut end) = (vec![vec![0.0; classes]; parts.support_rows.len()], 0);
    for (earlier, group) in groups.iter().enumerate() {
        end += group.len();
        for (later, machine) in (earlier + 1..classes).zip(machines.by_ref()) {
            for (at, coefficient) in machine.coefficients() {
                let (rival, sign) =
                    if (at as usize) < end { (later, -1.0) } else { (earlier, 1.0) };
                coefficients[at as usize][rival] = sign * coefficient;
            }
        }
    }
    (coefficients, groups)
}
