//! The line search of all the Newton methods.

/// The step that minimises a convex function along a direction. Its slope there is
/// `first` + `curvature`·step + `rise(step)`, where the rise is piecewise linear and starts at 0.
pub(crate) fn line_search(first: f64, curvature: f64, mut rise: impl FnMut(f64) -> f64) -> f64 {
    /// The share of the first slope at which to stop. Less costs a pass for each further digit.
    const FLAT_ENOUGH: f64 = 0.02;
    let (mut low, mut high, mut step) = ((0.0, first), None, 1.0);
    for attempt in 0..if first < 0.0 { 100 } else { 0 } {
        let slope = first + step * curvature + rise(step);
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
            Some((far, above)) => low.0 + (far - low.0) * (low.1 / (low.1 - above)).clamp(0.1, 0.9),
        };
    }
    low.0
}
