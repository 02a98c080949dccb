//! Kernel sums as two matrix products, with one function between them.
//!
//! A row x gains two columns, 1 and ‖x‖², so that the first product is the whole argument of the
//! kernel. The support vectors go in blocks, whose values stay in the processor's cache, and whose
//! sums are added in doubles. An L1 distance is no matrix product, so it is computed in a loop, whose
//! blocks shrink as the batch of rows grows.

use margrave::Matrix;
use margrave::internal::SvmParts;

use super::function::{Argument, Function};
use super::graph::{Element, Graph, ROWS, Tensor};

/// More support vectors in a block would leave the cache, and fewer would make more nodes.
const BLOCK: usize = 512;
/// A turn of the loop holds about this many differences, or else one for each feature of each row.
const DIFFERENCES: usize = 1 << 18;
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

pub(super) struct Expansion {
    function: Function,
    /// The columns in which a support vector is not 0.
    pub columns: Vec<usize>,
    /// Under a kernel of distances, dense rows are measured from their mean.
    centre: Vec<f64>,
    vectors: Vec<Entries>,
    /// For each support vector, what it adds in favour of its class against each; or to the one output.
    coefficients: Vec<Vec<f64>>,
    /// The support vectors of each class, or all as one group.
    groups: Vec<Vec<usize>>,
}

impl Expansion {
    pub fn new(parts: &SvmParts, function: Function) -> Self {
        let (mut vectors, columns) = compact(&parts.support_vectors);
        let mut centre = vec![0.0; columns.len()];
        let is_dense =
            4 * vectors.iter().map(Vec::len).sum::<usize>() >= vectors.len() * columns.len();
        if is_dense && function.is_stationary() {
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
        Self { function, columns, centre, vectors, coefficients, groups }
    }

    /// The numbers that the runtime will hold.
    pub fn size(&self) -> usize {
        self.vectors.len() * (self.columns.len() + self.groups.len())
    }

    /// The sums of all groups, side by side. `outside` is each row's distance from 0 in other columns.
    pub fn sums<'g>(&self, features: Tensor<'g>, outside: Option<Tensor<'g>>) -> Tensor<'g> {
        let (graph, element) = (
            features.graph,
            if self.float_error() <= FLOAT_ERROR { Element::Float } else { Element::Double },
        );
        let centred = features - graph.doubles(self.centre.iter().copied());
        let norms = outside.into_iter().fold(self.function.norms(centred), |sum, rest| sum + rest);
        let zeros = || norms * graph.doubles(vec![0.0; self.groups.len()]);
        let sums: Vec<Tensor> = match self.function.argument() {
            Argument::Bilinear { .. } => {
                let rows = graph.concat(&[centred, norms * 0.0 + 1.0, norms]).cast(element);
                let of_group = |group: &Vec<usize>| {
                    let blocks =
                        group.chunks(BLOCK).map(|block| self.bilinear_sums(block, rows, element));
                    blocks.reduce(|sum, block| sum + block).unwrap_or_else(zeros)
                };
                self.groups.iter().map(of_group).collect()
            }
            Argument::Manhattan { factor } => {
                // The other columns count as one more, in which every support vector is 0.
                let rows =
                    graph.concat(&[centred, outside.unwrap_or_else(|| norms * 0.0)]).cast(element);
                let of_group = |group: &Vec<usize>| match group.len() {
                    0 => zeros(),
                    _ => self.manhattan_sums(group, (rows, factor), element, zeros()),
                };
                self.groups.iter().map(of_group).collect()
            }
        };
        graph.concat(&sums)
    }

    fn bilinear_sums<'g>(&self, block: &[usize], rows: Tensor<'g>, element: Element) -> Tensor<'g> {
        let (graph, width) = (rows.graph, self.columns.len());
        let of_vector = |(at, &vector): (usize, &usize)| {
            self.operand(vector).into_iter().map(move |(row, value)| (row, at, value))
        };
        let entries: Vec<_> = block.iter().enumerate().flat_map(of_vector).collect();
        let arguments =
            rows.with("MatMul", graph.matrix(element, [width + 2, block.len()], &entries));
        let squares = || {
            let own = block.iter().map(|&vector| square(&self.vectors[vector]));
            rows.columns([width + 1]) + graph.reals(element, &[block.len()], own)
        };
        let values = self.function.values(arguments, element, squares);
        values.with("MatMul", self.coefficients_of(block, graph, element)).cast(Element::Double)
    }

    fn manhattan_sums<'g>(
        &self,
        group: &[usize],
        (rows, factor): (Tensor<'g>, f64),
        element: Element,
        zeros: Tensor<'g>,
    ) -> Tensor<'g> {
        let (graph, width) = (rows.graph, self.columns.len() + 1);
        let of_vector = |(at, &vector): (usize, &usize)| {
            self.vectors[vector].iter().map(move |&(column, value)| (at, column, value))
        };
        let entries: Vec<_> = group.iter().enumerate().flat_map(of_vector).collect();
        let vectors = graph.matrix(element, [group.len(), width], &entries);
        let coefficients = self.coefficients_of(group, graph, element);
        let integer = |value: usize| graph.integers([value as i64]);
        let batch = rows.map("Shape").gather(0, integer(0)) + integer(1);
        // Sums in floats are kept as short as in the other kernels' blocks.
        let size = integer((DIFFERENCES / width).min(2 * BLOCK)) / batch + integer(1);
        let turns = ((integer(group.len() - 1) + size) / size).reshape(&[]);
        let (rows, factor) = (rows.reshape(&[ROWS, 1, width]), graph.reals(element, &[], [factor]));
        let [sums] = graph.repeat_for(turns, [zeros], |turn, [sums]| {
            let first = turn * size;
            let block =
                |all: Tensor<'g>| graph.apply("Slice", &[all, first, first + size], Vec::new());
            let arguments = (rows - block(vectors)).map("Abs").line_sums() * factor;
            let values = self.function.values(arguments, element, || arguments);
            (None, [sums + values.with("MatMul", block(coefficients)).cast(Element::Double)])
        });
        sums
    }

    fn coefficients_of<'g>(
        &self,
        vectors: &[usize],
        graph: &'g Graph,
        element: Element,
    ) -> Tensor<'g> {
        let all = vectors.iter().flat_map(|&vector| self.coefficients[vector].iter().copied());
        graph.reals(element, &[vectors.len(), self.groups.len()], all)
    }

    /// What an extended row is combined with, for the kernel's argument with one support vector.
    fn operand(&self, vector: usize) -> Entries {
        let (entries, width) = (&self.vectors[vector], self.columns.len());
        let Argument::Bilinear { on_product, on_squares, constant } = self.function.argument()
        else {
            return entries.clone();
        };
        let own = if on_squares == 0.0 { 0.0 } else { on_squares * square(entries) };
        let products = entries.iter().map(|&(at, value)| (at, on_product * value));
        products.chain([(width, constant + own), (width + 1, on_squares)]).collect()
    }

    /// The argument of an extended `row` with this L1 norm: exact, and with every step in floats.
    fn arguments(&self, (row, norm): (&[f64], f64), operand: &Entries) -> (f64, f32) {
        let pairs = || operand.iter().map(|&(at, own)| (row[at], own));
        match self.function.argument() {
            Argument::Bilinear { .. } => (
                pairs().map(|(x, own)| x * own).sum(),
                pairs().map(|(x, own)| x as f32 * own as f32).sum(),
            ),
            Argument::Manhattan { factor } => {
                let rest = norm - pairs().map(|(x, _)| x.abs()).sum::<f64>();
                let exact: f64 = pairs().map(|(x, own)| (x - own).abs()).sum();
                let rough: f32 = pairs().map(|(x, own)| (x as f32 - own as f32).abs()).sum();
                (factor * (exact + rest), factor as f32 * (rough + rest as f32))
            }
        }
    }

    /// The largest difference that rounding every step to a float makes, on a sample of the support
    /// vectors that includes the one farthest out; as a share of the decision values' range, if that is below 1.
    fn float_error(&self) -> f64 {
        let farthest = self.vectors.iter().max_by(|a, b| square(a).total_cmp(&square(b)));
        let operands = Vec::from_iter((0..self.vectors.len()).map(|vector| self.operand(vector)));
        let squares = Vec::from_iter(self.vectors.iter().map(square));
        let sums_on = |query: &Entries| {
            let mut row = vec![0.0; self.columns.len()];
            query.iter().for_each(|&(at, value)| row[at] = value);
            let (norm, own_square) = (row.iter().map(|value| value.abs()).sum(), square(query));
            row.extend([1.0, own_square]);
            let group_sums = |group: &Vec<usize>| {
                // Each sum, exact and rough.
                let mut totals = vec![[0.0; 2]; self.groups.len()];
                for block in group.chunks(BLOCK) {
                    let mut sums = vec![0.0_f32; totals.len()];
                    for &vector in block {
                        let (exact, rough) = self.arguments((&row, norm), &operands[vector]);
                        let both = own_square + squares[vector];
                        let exact = self.function.value(exact, Element::Double, both);
                        let rough =
                            self.function.value(rough.into(), Element::Float, (both as f32).into());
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

fn square(vector: &Entries) -> f64 {
    vector.iter().map(|entry| entry.1 * entry.1).sum()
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
