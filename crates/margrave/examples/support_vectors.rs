//! Rebuilds a decision value from a model's support vectors, coefficients and intercept.

use margrave::{Dataset, Kernel, Labels, Matrix, RunOptions, Svm};

fn main() -> margrave::Result<()> {
    let points = [0.0, 0.0, 1.0, 0.5, 0.0, 1.0, 3.0, 2.0, 2.0, 3.0, 4.0, 4.0];
    let data = Dataset::new(Matrix::dense(&points, 6, 2)?, Labels::new([0, 0, 0, 1, 1, 1]))?;
    let model = Svm::default().kernel(Kernel::Linear).fit(&data, &RunOptions::default())?;

    let (vectors, query) = (model.support_vectors(), [2.0, 1.0]);
    let mut value = model.biases()[0];
    for &(at, coefficient) in &model.coefficients()[0] {
        let vector = [vectors.get(at, 0), vectors.get(at, 1)];
        println!("row {}, {vector:?}, has coefficient {coefficient:.4}", model.support_rows()[at]);
        value += coefficient * (vector[0] * query[0] + vector[1] * query[1]);
    }

    let own = model.decision_values(&Matrix::dense(&query, 1, 2)?, &RunOptions::default())?;
    assert!((value - own[0]).abs() < 1e-6);
    println!("with the intercept {:.4}, {query:?} scores {value:.4}", model.biases()[0]);
    Ok(())
}
