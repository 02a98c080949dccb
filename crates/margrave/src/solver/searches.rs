//! Two searches that Newton's methods share: for a direction, and along it.

use crate::simd::Isa;

/// Solves M·x = `target` until the residual is the share `forcing` of its first size, or `is_over`
/// says so of the products with M so far. Also returns their number.
pub(crate) fn conjugate_gradients(
    target: &[f64],
    forcing: f64,
    times: impl Fn(&[f64]) -> Vec<f64>,
    precondition: impl Fn(&[f64]) -> Vec<f64>,
    is_over: impl Fn(usize) -> bool,
) -> (Vec<f64>, usize) {
    let (isa, mut products) = (Isa::chosen(), 0);
    let (mut solution, mut residual) = (vec![0.0; target.len()], target.to_vec());
    let mut direction = precondition(&residual);
    let mut size = isa.dot(&residual, &direction);
    let enough = (forcing * forcing * size).max(0.0);
    while size > enough && !is_over(products) {
        let image = times(&direction);
        let step = size / isa.dot(&direction, &image);
        isa.add_scaled(step, &direction, &mut solution);
        isa.add_scaled(-step, &image, &mut residual);
        let mut next = precondition(&residual);
        let earlier = std::mem::replace(&mut size, isa.dot(&residual, &next));
        isa.add_scaled(size / earlier, &direction, &mut next);
        (direction, products) = (next, products + 1);
    }
    (solution, products)
}

/// The root of the slope along a direction, which is `first` at 0, rises, and is piecewise linear.
pub(crate) fn flat_step(first: f64, mut slope_at: impl FnMut(f64) -> f64) -> f64 {
    /// The share of the first slope at which to stop. Less costs a pass for each further digit.
    const FLAT_ENOUGH: f64 = 0.02;
    let (mut low, mut high, mut step) = ((0.0, first), None, 1.0);
    for attempt in 0..if first < 0.0 { 100 } else { 0 } {
        let slope = slope_at(step);
        if slope.abs() <= -FLAT_ENOUGH * first {
            return step;
        }
        if slope < 0.0 {
            low = (step, slope)
        } else {
            high = Some((step, slope))
        }
        step = match high {
            None => 3.0 * step,
            Some((far, _)) if far - low.0 <= 1e-14 * far => break,
            // Secants stall where the slope is nearly a jump, at a step of any scale.
            Some((far, _)) if attempt > 2 && attempt % 2 == 1 => {
                (low.0 * far).sqrt().max(0.01 * far)
            }
            Some((far, rise)) => low.0 + (far - low.0) * (low.1 / (low.1 - rise)).clamp(0.1, 0.9),
        };
    }
    low.0
}
