//! The kernel tile's share of one core's multiply-add peak: `cargo bench --bench tile`.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::{Level, dispatch, prelude::*};
use margrave::{Dataset, Labels, Matrix, RunOptions, Svm};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ROWS: usize = 3000;

/// Independent chains of f32 multiply-adds in registers. Returns their number.
#[inline(always)]
fn multiply_add<S: Simd>(simd: S) -> usize {
    const ROUNDS: usize = 5_000_000;
    let factor = S::f32s::splat(simd, black_box(0.999));
    let mut chains = black_box([factor; 12]);
    for _ in 0..ROUNDS {
        // A closure here would be compiled without the instruction set.
        for chain in &mut chains {
            *chain = chain.mul_add(factor, factor);
        }
    }
    black_box(chains).len() * ROUNDS * S::f32s::LEN
}

fn rate(work: impl Fn() -> usize) -> f64 {
    let started = Instant::now();
    work() as f64 / started.elapsed().as_secs_f64()
}

fn main() -> margrave::Result<()> {
    let (mut random, options) = (ChaCha8Rng::seed_from_u64(0), RunOptions::default().threads(1));
    for columns in [10, 64, 256] {
        let values: Vec<f32> = (0..ROWS * columns).map(|_| random.random()).collect();
        let labels = Labels::new((0..ROWS).map(|_| random.random::<bool>()));
        let data = Dataset::new(Matrix::dense(values, ROWS, columns)?, labels)?;
        let model = Svm::default().fit(&data, &options)?;
        let predict = || {
            black_box(
                model.decision_values(data.features(), &options).expect("the rows are finite"),
            );
            ROWS * model.support_rows().len() * columns
        };
        let (mut peak, mut tile) = (0.0, 0.0);
        for _ in 0..15 {
            peak = rate(|| dispatch!(Level::new(), simd => multiply_add(simd))).max(peak);
            tile = rate(predict).max(tile);
        }
        let (share, tile, peak) = (100.0 * tile / peak, tile / 1e9, peak / 1e9);
        println!(
            "{columns} features: {tile:.0} of {peak:.0} G multiply-adds a second, {share:.0}%"
        );
    }
    Ok(())
}
