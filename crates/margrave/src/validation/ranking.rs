//! Errors of a ranking. Each takes the (score, row) of all rows, ascending.

/// An error, and its derivative by the logarithm of each row's weight.
pub(super) struct Measure {
    pub error: f64,
    pub influence: Vec<f64>,
}

/// The share of (positive, negative) pairs in the wrong order, a tie counting half. The influence
/// is DeLong's.
pub(super) fn roc_auc(
    order: &[(f64, usize)],
    is_positive: &dyn Fn(usize) -> bool,
    weights: &[f64],
) -> Measure {
    let side = |row: usize| usize::from(is_positive(row));
    let mut totals = [0.0; 2];
    order.iter().for_each(|&(_, row)| totals[side(row)] += weights[row]);

    // For each row, the share of the other side that is in the wrong order with it.
    let mut wrong = vec![0.0; order.len()];
    let mut below = [0.0; 2];
    for ties in order.chunk_by(|a, b| a.0 == b.0) {
        let before = below;
        ties.iter().for_each(|&(_, row)| below[side(row)] += weights[row]);
        let share = |side: usize| f64::midpoint(before[side], below[side]) / totals[side];
        for &(_, row) in ties {
            wrong[row] = if side(row) == 1 { 1.0 - share(0) } else { share(1) };
        }
    }
    let positives = (0..order.len()).filter(|&row| side(row) == 1);
    let error = positives.map(|row| weights[row] * wrong[row]).sum::<f64>() / totals[1];
    let influence = |row: usize| weights[row] * (wrong[row] - error) / totals[side(row)];
    Measure { error, influence: (0..order.len()).map(influence).collect() }
}

/// 1 − the mean, over the positive rows, of the precision at their own score.
pub(super) fn average_precision(
    order: &[(f64, usize)],
    is_positive: &dyn Fn(usize) -> bool,
    weights: &[f64],
) -> Measure {
    // For each score, from the top: its rows, the weight of its positive ones, and the weight and the
    // precision of all rows down to it.
    let (mut levels, mut hits, mut called) = (Vec::new(), 0.0, 0.0);
    for ties in order.chunk_by(|a, b| a.0 == b.0).rev() {
        let own: f64 =
            ties.iter().filter(|each| is_positive(each.1)).map(|each| weights[each.1]).sum();
        (hits, called) =
            (hits + own, called + ties.iter().map(|each| weights[each.1]).sum::<f64>());
        levels.extend((called > 0.0).then_some((ties, own, called, hits / called)));
    }
    let mean = levels.iter().map(|&(_, own, _, precision)| own * precision).sum::<f64>() / hits;
    // A row also moves the precision at every lower score.
    let (mut influence, mut reach, mut level) = (vec![0.0; order.len()], 0.0, 0.0);
    for (ties, own, called, precision) in levels.into_iter().rev() {
        (reach, level) = (reach + own / called, level + own * precision / called);
        for &(_, row) in ties {
            influence[row] = weights[row]
                * (level - f64::from(is_positive(row)) * (precision - mean + reach))
                / hits;
        }
    }
    Measure { error: 1.0 - mean, influence }
}
