//! Anomaly detection: a one-class model ranks the rows, and a threshold sets its false alarms.

use margrave::internal::LearnerName;
use margrave::{Metric, Target};

use super::prepared::{Study, has_outliers};
use super::searches::Measure;
use crate::options::{MetricName, ModelOptions};

/// The share of ordinary rows that a tuned model rejects, unless it is told otherwise.
const FALSE_ALARMS: f64 = 0.01;

impl Study {
    /// What tuning chooses by. A one-class model gets a threshold, unless ν or a metric of classes is to
    /// set its boundary.
    pub(super) fn tuning_measure(&self, options: &ModelOptions) -> Measure {
        let mut measure = self.selection.clone();
        let ranks = matches!(measure.name, MetricName::RocAuc | MetricName::AveragePrecision);
        let is_open = measure.target.is_none() && options.nu.is_empty();
        if options.learner() != LearnerName::OneClass || !is_open {
            return measure;
        }
        if has_outliers(&self.training) && self.has_metric && !ranks {
            return measure;
        }
        // A small table cannot show a smaller rate.
        let least = 2.0 / self.training.dataset.learned_rows().len() as f64;
        let share = FALSE_ALARMS.max((100.0 * least).ceil() / 100.0).min(0.5);
        measure.target = Some((Target::FalsePositiveRate(share), 0));
        if has_outliers(&self.training) && !self.has_metric {
            (measure.metric, measure.name) = (Metric::RocAuc(None), MetricName::RocAuc);
        }
        measure
    }
}

impl Measure {
    /// The share of ordinary rows that its threshold may reject, if it has one.
    pub(super) fn false_alarms(&self) -> Option<f64> {
        Some(match self.target?.0 {
            Target::FalsePositiveRate(share) => share,
            _ => FALSE_ALARMS,
        })
    }
}
