//! The centre and the spread of weighted values.

/// The weighted mean and standard deviation of some (value, weight).
pub fn centre_and_spread(cells: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let total: f64 = cells.clone().map(|cell| cell.1).sum();
    let first = cells.clone().next().map_or(0.0, |cell| cell.0);
    let centre = first
        + cells.clone().map(|(value, weight)| (value - first) * (weight / total)).sum::<f64>();
    (
        centre,
        cells
            .map(|(value, weight)| (value - centre).powi(2) * (weight / total))
            .sum::<f64>()
            .sqrt(),
    )
}
