//! Probabilities from scores s: P(class c) ∝ exp(t·s_c + b_c).

use crate::data::softmax;

const ROUNDS: usize = 20;
/// A round that moves t and b by less than this is the last.
const SETTLED: f64 = 1e-3;

/// t and b, from each row's scores and class. They take turns, with steps that are held short.
pub(super) fn calibrated<'s>(
    rows: impl Iterator<Item = (&'s [f64], usize)> + Clone,
    classes: usize,
) -> (f64, Vec<f64>) {
    let (mut slope, mut offsets, mut shares) = (1.0, vec![0.0; classes], vec![0.0; classes]);
    let mut before = (slope, offsets.clone());
    for round in 0..2 * ROUNDS {
        let (mut gradient, mut curvature, mut counts) = (0.0, 1.0, vec![[1.0; 2]; classes]);
        for (scores, class) in rows.clone() {
            shares
                .iter_mut()
                .zip(scores.iter().zip(&offsets))
                .for_each(|(share, (score, offset))| *share = slope * score + offset);
            softmax(&mut shares);
            let moment = |power: i32| {
                shares
                    .iter()
                    .zip(scores)
                    .map(|(share, score)| share * score.powi(power))
                    .sum::<f64>()
            };
            (gradient, curvature) =
                (gradient + scores[class] - moment(1), curvature + moment(2) - moment(1).powi(2));
            counts[class][0] += 1.0;
            counts.iter_mut().zip(&shares).for_each(|(count, share)| count[1] += share);
        }
        match round % 2 {
            0 => {
                slope = (slope + (gradient / curvature).clamp(-0.5 * slope, 0.5 * slope)).min(100.0)
            }
            _ => offsets
                .iter_mut()
                .zip(counts)
                .for_each(|(offset, [seen, expected])| *offset += f64::ln(seen / expected)),
        }
        if round % 2 == 1 {
            let (old_slope, old) = std::mem::replace(&mut before, (slope, offsets.clone()));
            let mut moves = offsets.iter().zip(old).map(|(new, old)| new - old);
            if (slope - old_slope).abs() < SETTLED && moves.all(|own| own.abs() < SETTLED) {
                break;
            }
        }
    }
    (slope, offsets)
}
