//! The error to expect on new rows, in figures and in the words that people use.

use margrave::Estimate;
use margrave::internal::rounded;
use serde::Serialize;

use crate::options::MetricName;

/// The error to expect on new rows.
#[derive(Clone, Debug, Serialize)]
pub struct Expected {
    /// The error, of which less is better.
    pub error: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The part of the error that corrects for the choices of the search.
    pub optimism: f64,
    /// The metric as people say it: for ROC AUC and its like, 1 less the error.
    pub value: f64,
    /// Its interval.
    pub value_interval: [f64; 2],
}

impl Expected {
    pub(crate) fn new(estimate: Estimate, metric: MetricName) -> Self {
        let Estimate { error, interval, optimism, .. } = estimate;
        let mut value_interval = interval.map(|end| metric.as_spoken(end));
        value_interval.sort_by(f64::total_cmp);
        Self { error, interval, optimism, value: metric.as_spoken(error), value_interval }
    }

    /// Such as "an ROC AUC of 0.932 (95% interval 0.911 to 0.948)".
    pub(crate) fn phrase(&self, metric: MetricName) -> String {
        let name = metric.title().trim_start_matches("1 − ");
        let article = if name.starts_with(['a', 'e', 'F', 'R']) { "an" } else { "a" };
        let [least, most] = self.value_interval.map(|end| spoken(metric, end));
        format!(
            "{article} {name} of {} (95% interval {least} to {most})",
            spoken(metric, self.value)
        )
    }
}

/// With no more digits than an estimate bears.
pub(super) fn spoken(metric: MetricName, value: f64) -> String {
    let text = match metric {
        MetricName::ErrorRate | MetricName::BalancedError if value < 0.01 => {
            format!("{:.2}%", 100.0 * value)
        }
        MetricName::ErrorRate | MetricName::BalancedError => format!("{:.1}%", 100.0 * value),
        _ if metric.is_a_complement() && value > 0.995 => format!("{value:.4}"),
        _ if metric.is_a_complement() => format!("{value:.3}"),
        _ => rounded(value, 3),
    };
    text.strip_prefix('-').map_or_else(|| text.clone(), |size| format!("−{size}"))
}
