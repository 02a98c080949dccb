//! What the estimate adds to the time of tuning: `cargo bench --bench estimate`.

use std::hint::black_box;
use std::time::Instant;

use margrave::{
    CrossValidation, Dataset, Labels, Matrix, Metric, RunOptions, Scaling, Splitter, SvmGrid,
};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Simulated: the class is the sign of a noisy product of two features.
fn table(rows: usize, columns: usize, seed: u64) -> margrave::Result<Dataset<'static>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut next = || f64::from(random.next_u32()) / f64::from(u32::MAX) - 0.5;
    let values = Vec::from_iter((0..rows * columns).map(|_| next()));
    let labels = Labels::new(values.chunks(columns).map(|row| row[0] * row[1] > 0.1 * next()));
    Dataset::new(Matrix::dense(values, rows, columns)?, labels)
}

fn main() -> margrave::Result<()> {
    let (mut grid, run) = (SvmGrid::default(), RunOptions::default().threads(1));
    grid.scalings = vec![Scaling::Standard];
    let validation = CrossValidation::default().error_model(Metric::ErrorRate);
    for (rows, columns) in [(30, 5), (100, 5), (300, 10), (1000, 10), (3000, 20)] {
        let mut seconds = [0.0; 2];
        for seed in 0..3000 / rows as u64 {
            let (data, splits) = (table(rows, columns, seed)?, Splitter::new(5).splits(rows)?);
            let mut grid = grid.clone();
            grid.choose_kernels(&data);
            let started = Instant::now();
            let mut tuning = validation.tune(&grid, &data, &splits, &run)?;
            black_box(tuning.refit(&data, &run)?);
            seconds[0] += started.elapsed().as_secs_f64();
            black_box(validation.estimate(
                &tuning.search,
                &Metric::ErrorRate,
                (&data, &splits),
                &run,
            )?);
            seconds[1] += started.elapsed().as_secs_f64();
        }
        println!("{rows} × {columns}: {:.1}% of the time", 100.0 * (1.0 - seconds[0] / seconds[1]));
    }
    Ok(())
}
