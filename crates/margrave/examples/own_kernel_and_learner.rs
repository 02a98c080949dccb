//! Cross-validates an SVM with a kernel of our own against a learner of our own, on simulated rings.

use margrave::{
    CrossValidation, Dataset, Kernel, Labels, Learner, Matrix, Metric, Predictions, Result,
    RunOptions, Splitter, Stratum, Svm,
};

fn distance(u: &[f64], v: &[f64]) -> f64 {
    u.iter().zip(v).map(|(a, b)| (a - b).abs()).sum()
}

fn rows_of(matrix: &Matrix) -> Vec<Vec<f64>> {
    let row = |row| (0..matrix.columns()).map(|column| matrix.get(row, column)).collect();
    (0..matrix.rows()).map(row).collect()
}

/// Gives a row the class of the nearest training row.
#[derive(Clone)]
struct NearestNeighbour;

impl Learner for NearestNeighbour {
    type Model = (Vec<Vec<f64>>, Labels);

    fn fit(&self, data: &Dataset, _: &RunOptions) -> Result<Self::Model> {
        Ok((rows_of(data.features()), data.targets().labels()?.clone()))
    }

    fn predict(
        (known, labels): &Self::Model,
        rows: &Matrix,
        _: &RunOptions,
    ) -> Result<Predictions> {
        let class_of = |row: &Vec<f64>| {
            let distances = known.iter().map(|other| distance(row, other)).zip(labels.indices());
            distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |nearest| *nearest.1)
        };
        let classes = rows_of(rows).iter().map(class_of).collect();
        Ok(Predictions::new(Labels::from_indices(labels.classes().to_vec(), classes)?))
    }
}

fn main() -> Result<()> {
    const ROWS: usize = 400;
    let labels: Vec<&str> = (0..ROWS).map(|row| ["inner", "outer"][row % 2]).collect();
    let point = |row: usize| {
        let (angle, wobble) = (row as f64, ((row * row) as f64).sin());
        let radius = 1.0 + (row % 2) as f64 + 0.7 * wobble.powi(3);
        [radius * angle.cos(), radius * angle.sin()]
    };
    let cells: Vec<f64> = (0..ROWS).flat_map(point).collect();
    let data = Dataset::new(Matrix::dense(cells, ROWS, 2)?, Labels::new(labels.clone()))?;
    let splits = Splitter::new(5).stratify(Stratum::categorical(labels)).shuffle(0).splits(ROWS)?;
    let run = RunOptions::default();

    let laplacian = Kernel::custom(|u: &[f64], v: &[f64]| (-distance(u, v)).exp());
    let candidates = [0.1, 1.0, 10.0].map(|c| Svm::default().kernel(laplacian.clone()).c(c));
    let validation = CrossValidation::default().error_model(Metric::ErrorRate);
    let search = validation.search(&candidates, &data, &splits, &run)?;
    let error = search.validation().unweighted.error;
    println!("Laplacian SVM, C = {}: {:.1}% wrong", search.candidate().c, 100.0 * error);

    let validation = CrossValidation::default().error_model(Metric::ErrorRate);
    let error = validation.run(&NearestNeighbour, &data, &splits, &run)?.unweighted.error;
    println!("nearest neighbour: {:.1}% wrong", 100.0 * error);
    Ok(())
}
