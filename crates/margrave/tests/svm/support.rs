//! Simulated tables, and the mathematics written plainly to check fits against.

use margrave::{
    Dataset, Kernel, Labels, Matrix, Quality, QualityMode, Result, RunOptions, Status, Svm,
    SvmModel,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const HARD: f64 = f64::INFINITY;

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn normal(rng: &mut ChaCha8Rng) -> f64 {
    let (radius, angle): (f64, f64) = (rng.random(), rng.random());
    (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub rows: Vec<Vec<f64>>,
    pub labels: Vec<i32>,
    pub weights: Option<Vec<f64>>,
    pub quality: Option<Vec<f64>>,
}

impl Table {
    /// One feature.
    pub fn line(x: &[f64], labels: &[i32]) -> Self {
        Self {
            rows: x.iter().map(|&x| vec![x]).collect(),
            labels: labels.into(),
            ..Self::default()
        }
    }

    /// Unit Gaussians whose centres lie `gap` apart along the first feature, classes alternating.
    pub fn blobs(seed: u64, rows: usize, columns: usize, classes: usize, gap: f64) -> Self {
        let mut rng = rng(seed);
        let mut table = Self::default();
        for class in (0..classes).cycle().take(rows) {
            let mut row: Vec<f64> = (0..columns).map(|_| normal(&mut rng)).collect();
            row[0] += gap * class as f64;
            table.rows.push(row);
            table.labels.push(class as i32);
        }
        table
    }

    pub fn weighted(self, weights: &[f64]) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    pub fn with_quality(self, quality: &[f64]) -> Self {
        Self { quality: Some(quality.into()), ..self }
    }

    pub fn map(mut self, mut change: impl FnMut(f64) -> f64) -> Self {
        self.rows.iter_mut().flatten().for_each(|value| *value = change(*value));
        self
    }

    pub fn dense(&self) -> Matrix<'static> {
        Matrix::dense(self.rows.concat(), self.rows.len(), self.rows[0].len()).unwrap()
    }

    pub fn sparse(&self) -> Matrix<'static> {
        let (mut starts, mut indices, mut values) = (vec![0], vec![], vec![]);
        for row in &self.rows {
            for (column, &value) in row.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                indices.push(column as u32);
                values.push(value);
            }
            starts.push(values.len());
        }
        Matrix::sparse(starts, indices, values, self.rows[0].len()).unwrap()
    }

    pub fn dataset_of<'a>(&self, features: Matrix<'a>) -> Result<Dataset<'a>> {
        let mut data = Dataset::new(features, Labels::new(self.labels.iter().copied()))?;
        if let Some(weights) = &self.weights {
            data = data.with_weights(weights.clone())?;
        }
        if let Some(quality) = &self.quality {
            data = data.with_quality(Quality::new(quality.clone()))?;
        }
        Ok(data)
    }

    pub fn fit_with(&self, svm: &Svm, options: &RunOptions) -> Result<SvmModel> {
        svm.fit(&self.dataset_of(self.dense())?, options)
    }

    pub fn fit(&self, svm: &Svm) -> Result<SvmModel> {
        self.fit_with(svm, &RunOptions::default())
    }

    pub fn values(&self, model: &SvmModel) -> Vec<f64> {
        decision_values(model, &self.dense())
    }

    pub fn sign(&self, row: usize) -> f64 {
        if self.labels[row] > 0 { 1.0 } else { -1.0 }
    }

    pub fn bound(&self, svm: &Svm, row: usize) -> f64 {
        let weight = self.weights.as_ref().map_or(1.0, |weights| weights[row]);
        if weight == 0.0 { 0.0 } else { svm.c * weight }
    }

    /// The r of the variable-quality problems, and 0 in the others.
    pub fn r(&self, svm: &Svm, row: usize) -> f64 {
        match (svm.quality_mode, &self.quality) {
            (QualityMode::Vq | QualityMode::VqQuadratic, Some(quality)) => quality[row],
            _ => 0.0,
        }
    }

    pub fn gram(&self, kernel: &Kernel) -> Vec<Vec<f64>> {
        self.rows.iter().map(|u| self.rows.iter().map(|v| k(kernel, u, v)).collect()).collect()
    }
}

pub fn linear(c: f64) -> Svm {
    Svm::default().kernel(Kernel::Linear).c(c)
}

pub fn rbf(gamma: f64, c: f64) -> Svm {
    Svm::default().kernel(Kernel::rbf(gamma)).c(c)
}

pub fn decision_values(model: &SvmModel, rows: &Matrix) -> Vec<f64> {
    model.decision_values(rows, &RunOptions::default()).unwrap()
}

pub fn k(kernel: &Kernel, u: &[f64], v: &[f64]) -> f64 {
    let dot = || u.iter().zip(v).map(|(a, b)| a * b).sum::<f64>();
    let gamma = kernel.gamma().unwrap_or_default();
    match *kernel {
        Kernel::Linear => dot(),
        Kernel::Poly { coef0, degree, .. } => (gamma * dot() + coef0).powi(degree as i32),
        Kernel::Sigmoid { coef0, .. } => (gamma * dot() + coef0).tanh(),
        Kernel::Laplacian { .. } => {
            (-gamma * u.iter().zip(v).map(|(a, b)| (a - b).abs()).sum::<f64>()).exp()
        }
        Kernel::Tanimoto => match u.iter().chain(v).map(|x| x * x).sum::<f64>() {
            0.0 => 1.0,
            squares => dot() / (squares - dot()),
        },
        _ => (-gamma * u.iter().zip(v).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()).exp(),
    }
}

/// A two-class model, measured again from its multipliers alone.
pub struct Audit {
    pub violation: f64,
    pub objective: f64,
    /// f(x) of each row.
    pub values: Vec<f64>,
    /// The farthest that the bias lies outside the range that the conditions leave for it.
    pub bias_error: f64,
}

impl Audit {
    pub fn new(table: &Table, svm: &Svm, model: &SvmModel) -> Self {
        let (alpha, bias) = (model.multipliers().unwrap(), model.biases()[0]);
        let all = || 0..alpha.len();
        let support: Vec<usize> = all().filter(|&row| alpha[row] != 0.0).collect();
        let kernel = &model.settings().kernel;
        let term = |i: usize, j: usize| {
            alpha[j] * table.sign(j) * k(kernel, &table.rows[i], &table.rows[j])
        };
        let sums: Vec<f64> = all().map(|i| support.iter().map(|&j| term(i, j)).sum()).collect();
        let s: f64 = alpha.iter().sum();
        let q: f64 = all().map(|i| alpha[i] * table.sign(i) * sums[i]).sum();
        let d = 1.0 + all().map(|i| alpha[i] * table.r(svm, i)).sum::<f64>();
        let (tau, objective) = match svm.quality_mode {
            QualityMode::VqQuadratic => (s / d, s * d - q / 2.0),
            _ => (q / (2.0 * d * d), s - q / (2.0 * d)),
        };
        let balance: f64 = all().map(|i| alpha[i] * table.sign(i)).sum();
        assert!(balance.abs() <= 1e-10 * s, "Σ α·y is {balance}");
        let (mut top, mut bottom) = (f64::NEG_INFINITY, f64::INFINITY);
        for i in all() {
            assert!((0.0..=table.bound(svm, i)).contains(&alpha[i]), "α[{i}] is {}", alpha[i]);
            let v = table.sign(i) * (1.0 + tau * table.r(svm, i)) - sums[i] / d;
            let (below_bound, above_zero) = (alpha[i] < table.bound(svm, i), alpha[i] > 0.0);
            let (grows, shrinks) = if table.sign(i) > 0.0 {
                (below_bound, above_zero)
            } else {
                (above_zero, below_bound)
            };
            top = if grows { top.max(v) } else { top };
            bottom = if shrinks { bottom.min(v) } else { bottom };
        }
        Self {
            violation: top - bottom,
            objective,
            values: sums.iter().map(|sum| sum / d + bias).collect(),
            bias_error: (top.min(bottom) - bias).max(bias - top.max(bottom)),
        }
    }
}

/// Checks all that "converged" promises.
#[track_caller]
pub fn assert_converged(table: &Table, svm: &Svm, model: &SvmModel, tol: f64) -> Audit {
    let audit = Audit::new(table, svm, model);
    assert_eq!(model.report().status, Status::Converged, "{svm:?}: {:?}", model.report());
    assert!(audit.violation <= 2.0 * tol, "{svm:?}: violation {}", audit.violation);
    assert!(audit.bias_error <= tol, "{svm:?}: the bias is off by {}", audit.bias_error);
    assert_close(&table.values(model), &audit.values, tol);
    audit
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (a, e)) in actual.iter().zip(expected).enumerate() {
        assert!((a - e).abs() <= tolerance, "at {index}: {a} is not within {tolerance} of {e}");
    }
}
