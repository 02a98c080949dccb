//! Whether the votes themselves bear out a model of the annotators.

use super::cast::Votes;
use super::confusion::Confusion;

/// Mistakes are shared if their correlation exceeds this, and by so many standard errors exceeds 0.
const SHARED_MISTAKES: (f64, f64) = (0.06, 2.0);

impl Confusion {
    /// By how many standard errors it foretells a vote from the row's other votes better than their
    /// majority does. A vote counts by how much it says, so that one of a spammer counts for nothing.
    pub fn lead(&self, votes: &Votes, shared: &[usize]) -> f64 {
        let classes = votes.classes;
        let (mut scores, mut counts) = (vec![0.0; classes], vec![0.0; classes]);
        let mut frequencies = vec![0.0; classes];
        for &row in shared {
            self.among_voted(votes, row, &mut scores, &mut counts);
            let each = frequencies.iter_mut().zip(&scores);
            each.for_each(|(sum, share)| *sum += share / shared.len() as f64);
        }
        let own = |kind: usize, class: usize| {
            let annotator = votes.kinds[kind].0;
            self.evidence[kind * classes + class] + self.silence[annotator * classes + class]
        };
        let worth = |(kind, &(_, vote)): (usize, &(usize, usize))| {
            let likelihood = |class: usize| frequencies[class] * own(kind, class).exp();
            (1.0 - (0..classes).map(likelihood).sum::<f64>() / own(kind, vote).exp()).max(0.0)
        };
        let worths = Vec::from_iter(votes.kinds.iter().enumerate().map(worth));
        let mut lead = Sum::default();
        for &row in shared {
            self.score(votes, row, &mut scores);
            votes.count(row, &mut counts);
            let gain = |(kind, _, vote): (usize, usize, usize)| {
                let others = |class: usize| counts[class] - f64::from(class == vote);
                let named = || (0..classes).filter(|&class| others(class) > 0.0);
                let by_model =
                    share_of_best(named(), |class| scores[class] - own(kind, class), vote);
                worths[kind] * (by_model - share_of_best(named(), others, vote))
            };
            lead.add(votes.on(row).map(gain).sum());
        }
        lead.in_standard_errors()
    }

    /// Whether annotators make the same mistakes more often than they would by themselves. The model
    /// takes those who copy each other for the most accurate, so it then cannot tell who is right.
    pub fn leaves_shared_mistakes(&self, votes: &Votes, shared: &[usize]) -> bool {
        let classes = votes.classes;
        let [mut shares, mut counts, mut residuals, mut sums] =
            [(); 4].map(|()| vec![0.0; classes]);
        let (mut products, mut most) = (Sum::default(), 0.0);
        for &row in shared {
            self.among_voted(votes, row, &mut shares, &mut counts);
            sums.fill(0.0);
            let mut squares = 0.0;
            let named = Vec::from_iter((0..classes).filter(|&class| counts[class] > 0.0));
            for (_, annotator, vote) in votes.on(row) {
                residuals.fill(0.0);
                residuals[vote] = 1.0;
                let first = votes.kinds.partition_point(|kind| kind.0 < annotator);
                let kinds = votes.kinds.iter().enumerate().skip(first);
                for (kind, &(_, other)) in kinds.take_while(|(_, kind)| kind.0 == annotator) {
                    let chances = votes.line(&self.chances, kind);
                    residuals[other] -= named.iter().map(|&c| shares[c] * chances[c]).sum::<f64>();
                }
                sums.iter_mut().zip(&residuals).for_each(|(sum, own)| *sum += own);
                squares += residuals.iter().map(|own| own * own).sum::<f64>();
            }
            products.add(sums.iter().map(|sum| sum * sum).sum::<f64>() - squares);
            most += squares * (votes.rows[row].len() - 1) as f64;
        }
        products.total > SHARED_MISTAKES.0 * most
            && products.in_standard_errors() > SHARED_MISTAKES.1
    }
}

/// The chance that `class` is drawn from those of the highest merit.
fn share_of_best(
    classes: impl Iterator<Item = usize> + Clone,
    merit: impl Fn(usize) -> f64,
    class: usize,
) -> f64 {
    let best = classes.clone().map(&merit).fold(f64::MIN, f64::max);
    let tied = || classes.clone().filter(|&other| merit(other) >= best - 1e-9);
    if tied().any(|other| other == class) { 1.0 / tied().count() as f64 } else { 0.0 }
}

/// Of one term for each row.
#[derive(Default)]
struct Sum {
    total: f64,
    squares: f64,
}

impl Sum {
    fn add(&mut self, term: f64) {
        self.total += term;
        self.squares += term * term;
    }

    fn in_standard_errors(&self) -> f64 {
        self.total / (self.squares + 1e-9).sqrt()
    }
}
