//! What the solver offers beyond classification, and the soundness of its rounding bound.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::kkt::KktState;
use super::*;
use crate::backend::Rows;
use crate::backend::{self, Gram, KernelCaches};
use crate::data::Matrix;
use crate::kernel::Kernel;
use crate::run::RunOptions;

const ROWS: usize = 700;
const GAMMA: f64 = 2.0;

fn points() -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    (0..2 * ROWS).map(|_| rng.random_range(-2.0..2.0)).collect()
}

fn class_variable(row: usize, is_positive: bool, c: f64, margin: f64) -> Variable {
    let (lower, upper, sign) = if is_positive { (0.0, c, 1.0) } else { (-c, 0.0, -1.0) };
    Variable { row: row as u32, lower, upper, target: sign * margin, quality: 0.0, ridge: 0.0 }
}

fn noisy_classes(c: f64, margin: f64) -> Vec<Variable> {
    let points = points();
    let is_positive =
        |row: usize| (points[2 * row] * points[2 * row + 1] > 0.0) ^ row.is_multiple_of(9);
    (0..ROWS).map(|row| class_variable(row, is_positive(row), c, margin)).collect()
}

/// Solves from `start`, and checks the result against sums made plainly.
fn solve_and_check(specs: &[Variable], equality: Equality, start: &[f64]) -> (Variables, Solution) {
    let (points, options) = (points(), RunOptions::default());
    let (features, run) = (Matrix::dense(&points, ROWS, 2).unwrap(), options.start().unwrap());
    let classes = vec![(0..ROWS as u32).collect()];
    let rows =
        Rows { features: &features, classes, table: None, wants_single: true, reuses_values: true };
    let gram = Gram::new(&Kernel::rbf(GAMMA), rows, &run).unwrap();
    let (info, mut memory) = (gram.info(), KernelCaches::default());
    let problem = Problem {
        info: &info,
        objective: Objective::Standard,
        exact_finish: false,
        unit: super::Unit::Margin,
        budget: Budget::new(1 << 30, 1, specs.len(), 0),
    };
    let mut variables = Variables::new(specs, equality);
    let mut matrix =
        backend::chosen().kernel_matrix(&gram, problem.demand(&variables), &mut memory, &run);
    variables.move_to(start, &mut *matrix).unwrap();
    let solution = solve(&problem, (&mut variables, &mut *matrix), &run, &|_, _| ()).unwrap();
    assert_eq!(solution.report.status, Status::Converged);

    let kernel = |a: u32, b: u32| {
        let gap = |axis: usize| points[2 * a as usize + axis] - points[2 * b as usize + axis];
        (-GAMMA * (gap(0).powi(2) + gap(1).powi(2))).exp()
    };
    let mut exact = variables.clone();
    let mut drift = [0.0; 2];
    for (index, spec) in specs.iter().enumerate() {
        let sum: f64 = specs
            .iter()
            .zip(&variables.beta)
            .map(|(other, beta)| beta * kernel(spec.row, other.row))
            .sum();
        assert!((sum - variables.gradient[index]).abs() <= variables.error[index] + 1e-9);
        assert!((spec.lower..=spec.upper).contains(&variables.beta[index]));
        exact.gradient[index] = sum;
        drift[variables.group(index)] += variables.beta[index] - start[index];
    }
    assert!(
        KktState::new(&exact, &Totals::new(problem.objective, &exact, &info)).violation() <= 2e-3
    );
    assert!(drift.iter().all(|drift| drift.abs() < 1e-8));
    (variables, solution)
}

#[test]
fn a_warm_start_saves_steps_and_reaches_the_same_optimum() {
    let (near, _) = solve_and_check(&noisy_classes(9.0, 1.0), Equality::Total, &[0.0; ROWS]);
    let (_, cold) = solve_and_check(&noisy_classes(9.01, 1.0), Equality::Total, &[0.0; ROWS]);
    let (_, warm) = solve_and_check(&noisy_classes(9.01, 1.0), Equality::Total, near.beta());
    assert!(warm.report.iterations < cold.report.iterations);
    assert!((warm.report.objective / cold.report.objective - 1.0).abs() < 1e-5);
}

#[test]
fn the_total_can_be_held_at_any_value() {
    let one_class: Vec<Variable> =
        (0..ROWS).map(|row| class_variable(row, true, 1.0, 0.0)).collect();
    let start: Vec<f64> = (0..ROWS).map(|row| f64::from(row < 70)).collect();
    let (variables, _) = solve_and_check(&one_class, Equality::Total, &start);
    assert_ne!(variables.beta, start);
}

#[test]
fn each_sign_can_keep_its_own_total() {
    let specs = noisy_classes(1.0, 0.0);
    let count =
        |sign: f64| specs.iter().filter(|spec| (spec.lower + spec.upper) == sign).count() as f64;
    let start: Vec<f64> = specs
        .iter()
        .map(|spec| spec.lower + spec.upper)
        .map(|sign| 150.0 * sign / count(sign))
        .collect();
    let (_, solution) = solve_and_check(&specs, Equality::EachSign, &start);
    assert!(solution.biases[0] < solution.biases[1], "the margin between the classes is positive");
}

#[test]
fn two_variables_can_share_a_row() {
    let (points, tube) = (points(), 0.05);
    let specs: Vec<Variable> = (0..2 * ROWS)
        .map(|index| {
            let (row, is_positive) = (index / 2, index % 2 == 0);
            let target = points[2 * row].sin() + if is_positive { -tube } else { tube };
            Variable { target, ..class_variable(row, is_positive, 10.0, 0.0) }
        })
        .collect();
    let (variables, solution) = solve_and_check(&specs, Equality::Total, &[0.0; 2 * ROWS]);
    for row in 0..ROWS {
        let fitted = variables.gradient[2 * row] + solution.biases[0];
        assert!((fitted - points[2 * row].sin()).abs() <= tube + 2e-3);
    }
}
