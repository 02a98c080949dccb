//! Products of wide rows, kept from one sweep to the next on the same features and splits.

use std::mem::{Discriminant, discriminant};
use std::sync::{Arc, Mutex, OnceLock};

use super::{FeatureWeights, Svm};
use crate::backend::Table;
use crate::data::{Dataset, ErrorsMode, Scaler, Scaling};
use crate::kernel::Kernel;
use crate::run::Run;

/// The training rows that the scaling is learned from, that scaling, and the kind of kernel.
type Key = (Vec<usize>, (Scaling, ErrorsMode), Discriminant<Kernel>);
type Entry = (Key, Arc<OnceLock<Option<Arc<Table>>>>);

/// It serves one set of features and row weights, under any labels.
#[derive(Default)]
pub(crate) struct Tables(Mutex<Vec<Entry>>);

impl Tables {
    /// The most bytes that the tables take of a run's.
    pub(super) fn budget(run: &Run) -> usize {
        run.cache_bytes() / 2
    }

    /// Whether one table would serve every fit of this setting, and has room.
    pub fn serve_all(settings: &Svm, data: &Dataset, run: &Run) -> bool {
        is_unscaled(settings, data) && Table::bytes(data.rows()) <= Self::budget(run)
    }

    /// Makes those that serve every split. All threads share that work, which each job would otherwise start on.
    pub(super) fn prepare(
        &self,
        settings: &[&Svm],
        (data, train): (&Dataset, &[usize]),
        run: &Run,
    ) {
        for own in settings.iter().filter(|own| is_unscaled(own, data)) {
            self.of(own, (data, train), run);
        }
    }

    /// The products among all rows, scaled as a fit on `train` scales them. `None` if they are
    /// computed as fast as they are looked up, or there is no room for them.
    pub(super) fn of(
        &self,
        settings: &Svm,
        (data, train): (&Dataset, &[usize]),
        run: &Run,
    ) -> Option<Arc<Table>> {
        let needs_labels = settings.feature_weights == FeatureWeights::Learn;
        let needs_none = matches!(settings.kernel, Kernel::Precomputed | Kernel::Linear);
        if needs_labels || needs_none || settings.basis.is_some() {
            return None;
        }
        let is_raw = settings.scaling == Scaling::None && data.encoding.is_idle();
        let rows = if is_raw { Vec::new() } else { train.to_vec() };
        let key = (rows, settings.preparation(), discriminant(&settings.kernel));
        let slot = {
            let mut all = self.0.lock().ok()?;
            let has_room =
                (all.len() + 1).saturating_mul(Table::bytes(data.rows())) <= Self::budget(run);
            if has_room && all.iter().all(|entry| entry.0 != key) {
                all.push((key.clone(), Arc::default()));
            }
            all.iter().find(|entry| entry.0 == key)?.1.clone()
        };
        // Not `get_or_init`: a thread that waits in it may have been given work that needs the same table.
        if slot.get().is_none() {
            let part = data.select(train);
            let scaler = Scaler::learn(settings.preparation(), &part, &part.row_weights()).ok()?;
            let table =
                Table::new(&scaler.apply(data.features()).ok()?, &settings.kernel, run).ok()?;
            slot.set(table.map(Arc::new)).ok();
        }
        slot.get()?.clone()
    }
}

/// Whether every split sees the features as they are.
pub(super) fn is_unscaled(settings: &Svm, data: &Dataset) -> bool {
    settings.scaling == Scaling::None
        && data.encoding.is_idle()
        && settings.basis.is_none()
        && settings.feature_weights == FeatureWeights::None
}
