//! Whether something that the user knows of the rows helped, in figures and in a sentence.

use margrave::internal::Named;
use margrave::{Validation, Verdict};
use serde::Serialize;

use crate::options::MetricName;

/// The best candidate that uses some knowledge against the best that does not, by the score that selects.
#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    /// `helped`, `inconclusive` or `did-not-help`.
    pub verdict: &'static str,
    /// The error without it.
    pub error_without: f64,
    /// The error with it.
    pub error_with: f64,
    /// The first less the second.
    pub gain: f64,
    /// The standard error of that paired difference.
    pub standard_error: f64,
    /// The gain, less and plus two standard errors. The lower end also allows for the choice among candidates.
    pub interval: [f64; 2],
    /// The gain with every row counting the same.
    pub unweighted_gain: f64,
    /// All of this in words.
    pub sentence: String,
}

/// How an effect is put into words.
pub(crate) struct Phrases<'a> {
    /// Such as "using the error bars".
    pub subject: &'a str,
    /// What took the error from one figure to the other.
    pub agent: &'a str,
    /// Why it is used although no gain shows, if it is.
    pub bet: Option<&'a str>,
    /// Why no gain can be put down to it, if none can.
    pub doubt: Option<&'a str>,
}

impl Effect {
    /// Whether the knowledge costs over two standard errors.
    pub(crate) fn is_a_loss(&self) -> bool {
        self.interval[1] < 0.0
    }

    /// `optimism` is how much more a choice has flattered the second score than the first.
    pub(crate) fn new(
        [without, with]: [&Validation; 2],
        optimism: f64,
        metric: MetricName,
        Phrases { subject, agent, bet, doubt }: Phrases,
    ) -> Self {
        let is_weighted = with.selects_by_weighted;
        let unweighted = with.unweighted.gain_over(&without.unweighted);
        let also = is_weighted.then(|| {
            let [from, to] = [without, with].map(|found| metric.show(found.unweighted.error));
            format!(" With every row counting the same, it went from {from} to {to}.")
        });
        let [without, with] = [without, with].map(|found| {
            found.weighted.as_ref().filter(|_| is_weighted).unwrap_or(&found.unweighted)
        });
        let gain = with.gain_over(without);
        let optimism = optimism.clamp(0.0, gain.amount.max(0.0));
        let bet = bet.filter(|_| gain.verdict() == Verdict::DidNotHelp);
        let verdict = match gain.verdict() {
            Verdict::Helped
                if doubt.is_none() && gain.less(optimism).verdict() == Verdict::Helped =>
            {
                Verdict::Helped
            }
            Verdict::DidNotHelp if bet.is_none() => Verdict::DidNotHelp,
            _ => Verdict::Inconclusive,
        };
        let capitalised = subject[..1].to_uppercase() + &subject[1..];
        let opening = match verdict {
            Verdict::Helped => format!("{capitalised} helped"),
            Verdict::Inconclusive => format!("Whether {subject} helped is inconclusive"),
            _ => format!("{capitalised} did not help"),
        };
        let around = |amount: f64| {
            [amount - optimism - 2.0 * gain.standard_error, amount + 2.0 * gain.standard_error]
        };
        let [least, most] = around(gain.amount.abs())
            .map(|end| metric.show(end).replace('%', "").replace('-', "−"));
        let sentence = format!(
            "{opening}: {agent} took the {}{} from {} to {}, a {} of {} (95% interval {least} to {most}).{}{}{}",
            if is_weighted { "weighted " } else { "" },
            metric.title(),
            metric.show(without.error),
            metric.show(with.error),
            if gain.amount < 0.0 { "loss" } else { "gain" },
            metric.show_difference(gain.amount.abs()),
            also.unwrap_or_default(),
            doubt.map(|reason| format!(" {reason}.")).unwrap_or_default(),
            bet.map(|reason| format!(" It is used all the same: {reason}.")).unwrap_or_default(),
        );
        Self {
            verdict: verdict.name(),
            error_without: without.error,
            error_with: with.error,
            gain: gain.amount,
            standard_error: gain.standard_error,
            interval: around(gain.amount),
            unweighted_gain: unweighted.amount,
            sentence,
        }
    }
}
