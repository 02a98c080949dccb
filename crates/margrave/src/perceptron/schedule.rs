//! The random start and the order of the rows. Both come straight from ChaCha's words, so that a
//! seed means the same in every release.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::{Perceptron, RowOrder};
use crate::error::{Error, Result};

const START_RANGE: f64 = 0.1;

/// Endless numbers, uniform in [0, 1).
fn uniform(seed: u64, stream: u64) -> impl FnMut() -> f64 {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    let mut rng = ChaCha8Rng::from_seed(key);
    rng.set_stream(stream);
    move || (rng.next_u64() >> 11) as f64 / (1u64 << 53) as f64
}

/// Endless starting values.
pub(super) fn start_values(seed: u64) -> impl FnMut() -> f64 {
    let mut draw = uniform(seed, 0);
    move || START_RANGE * (2.0 * draw() - 1.0)
}

/// The row of each step. `rows` are those of positive weight, and there is at least one.
pub(super) fn row_of_step<'a>(
    settings: &Perceptron,
    rows: &'a [usize],
    weights: &[f64],
) -> Result<impl FnMut(u64) -> usize + use<'a>> {
    let (order, weighted) = (settings.order, rows.iter().any(|&row| weights[row] != 1.0));
    if weighted && order == RowOrder::Sequential {
        return Err(Error::Incompatible(
            "a perceptron that takes its rows in sequence cannot honour weights other than 0 and \
             1; use the random order, which draws rows in proportion to their weights"
                .into(),
        ));
    }
    let mut total = 0.0;
    let add = |&row: &usize| {
        total += weights[row];
        total
    };
    let ends: Vec<f64> = rows.iter().map(add).collect();
    if total.is_infinite() {
        return Err(Error::Data("the sum of the weights overflows; divide them first".into()));
    }
    let mut draw = uniform(settings.seed, 1);
    Ok(move |step: u64| {
        let place = match order {
            RowOrder::Sequential => (step % rows.len() as u64) as usize,
            RowOrder::Random if weighted => {
                let point = draw() * total;
                ends.partition_point(|&end| end <= point)
            }
            RowOrder::Random => (draw() * total) as usize,
        };
        rows[place.min(rows.len() - 1)]
    })
}
