//! The most multiply-adds that a core can do, which benchmarks measure against.

use std::hint::black_box;
use std::time::Instant;

use super::Isa;
use super::unit::{Lanes, Unit, lanes, with_unit};

/// f32 multiply-adds a second on this thread, in a loop of about 20 ms that does nothing else.
pub fn multiply_add_peak() -> f64 {
    let started = Instant::now();
    let count = with_unit!(Isa::chosen(), unit => multiply_add(unit));
    count as f64 / started.elapsed().as_secs_f64()
}

#[inline(always)]
fn multiply_add<U: Unit>(unit: U) -> usize {
    const ROUNDS: usize = 5_000_000;
    let factor = unit.splat(black_box(0.999f32));
    let mut chains = black_box([factor; 12]);
    for _ in 0..ROUNDS {
        for chain in &mut chains {
            *chain = chain.mul_add(factor, factor);
        }
    }
    black_box(chains).len() * ROUNDS * lanes::<U, f32>()
}
