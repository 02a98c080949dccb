//! Errors of a ranking. Each takes the (score, row) of all rows, ascending.

/// An error, and its derivative by the logarithm of each row's weight.
pub(super) struct Measure {
    pub error: f64,
    pub influence: Vec<f64>,
}

/// One end of an ROC curve.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum RocEnd {
    /// Where at most this share of the other rows is called positive.
    FalsePositives(f64),
    /// Where at most this share of the positive rows is missed.
    Misses(f64),
}

/// The share of (positive, negative) pairs in the wrong order, a tie counting half, of the share
/// `most` of the negative rows that score highest. The influence is DeLong's.
pub(super) fn roc_auc(
    order: &[(f64, usize)],
    is_positive: &dyn Fn(usize) -> bool,
    weights: &[f64],
    most: f64,
) -> Measure {
    let side = |row: usize| usize::from(is_positive(row));
    let mut totals = [0.0; 2];
    order.iter().for_each(|&(_, row)| totals[side(row)] += weights[row]);

    // For a positive row, the share of those negative rows above it. For a negative one, how far it
    // raises the mean of these; a positive row below all of them has nothing more to lose.
    let mut wrong = vec![0.0; order.len()];
    let (mut above, mut reachable) = (totals[0], 0.0);
    for ties in order.chunk_by(|a, b| a.0 == b.0) {
        let mut tied = [0.0; 2];
        ties.iter().for_each(|&(_, row)| tied[side(row)] += weights[row]);
        let [least, greatest] = [above - tied[0], above].map(|own| own / (most * totals[0]));
        let share = if greatest <= 1.0 {
            least.midpoint(greatest)
        } else if least < 1.0 {
            1.0 - (1.0 - least).powi(2) / (2.0 * (greatest - least))
        } else {
            1.0
        };
        let own = if least < 1.0 || most >= 1.0 { tied[1] } else { 0.0 };
        for &(_, row) in ties {
            wrong[row] =
                if side(row) == 1 { share } else { (reachable + own / 2.0) / (most * totals[1]) };
        }
        (above, reachable) = (above - tied[0], reachable + own);
    }
    let mut means = [0.0; 2];
    (0..order.len()).for_each(|row| means[side(row)] += weights[row] * wrong[row]);
    let means = [0, 1].map(|side| means[side] / totals[side]);
    let influence = |row: usize| weights[row] * (wrong[row] - means[side(row)]) / totals[side(row)];
    let error = if totals[0] > 0.0 { means[1].clamp(0.0, 1.0) } else { f64::NAN };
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
