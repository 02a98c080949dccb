//! The kernel tile's share of one core's multiply-add peak, under each instruction set:
//! `cargo bench --bench tile`.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use margrave::internal::{instruction_set, instruction_sets, multiply_add_peak};
use margrave::{Dataset, Labels, Matrix, RunOptions, Svm};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ROWS: usize = 1536;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::var_os("MARGRAVE_SIMD").is_none() {
        for name in instruction_sets() {
            Command::new(std::env::current_exe()?).env("MARGRAVE_SIMD", name).status()?;
        }
        return Ok(());
    }
    let (mut random, options) = (ChaCha8Rng::seed_from_u64(0), RunOptions::default().threads(1));
    for columns in [10, 64, 256] {
        let values: Vec<f32> = (0..ROWS * columns).map(|_| random.random()).collect();
        let labels = Labels::new((0..ROWS).map(|_| random.random::<bool>()));
        let data = Dataset::new(Matrix::dense(values, ROWS, columns)?, labels)?;
        let model = Svm::default().fit(&data, &options)?;
        let (mut peak, mut tile) = (0.0, 0.0);
        for _ in 0..25 {
            peak = multiply_add_peak().max(peak);
            let started = Instant::now();
            black_box(model.decision_values(data.features(), &options)?);
            let count = ROWS * model.support_rows().len() * columns;
            tile = (count as f64 / started.elapsed().as_secs_f64()).max(tile);
        }
        let (name, share, tile, peak) =
            (instruction_set(), 100.0 * tile / peak, tile / 1e9, peak / 1e9);
        println!(
            "{name}, {columns} features: {tile:.0} of {peak:.0} G multiply-adds a second, {share:.0}%"
        );
    }
    Ok(())
}
