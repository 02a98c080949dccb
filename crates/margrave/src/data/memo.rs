//! What has been learned from some rows, kept for when a search asks again.

use std::any::Any;
use std::hash::{DefaultHasher, Hasher};
use std::sync::{Arc, Mutex};

/// Results, by a hash of what they were learned from. Its clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memo(Arc<Mutex<Vec<Entry>>>);

type Entry = (u64, Box<dyn Any + Send>);

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Memo {
    /// No thread waits for another that is learning the same, since that one may be waiting for its help.
    pub fn get_or_learn<T: Any + Clone + Send, E>(
        &self,
        hash_source: impl FnOnce(&mut DefaultHasher),
        learn: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        /// Enough for each fold of a search under each scaling. Searches on shuffled labels push
        /// each other's out.
        const MOST_KEPT: usize = 256;
        let mut hasher = DefaultHasher::new();
        hash_source(&mut hasher);
        let key = hasher.finish();
        let find =
            || self.0.lock().ok()?.iter().find(|entry| entry.0 == key)?.1.downcast_ref().cloned();
        if let Some(known) = find() {
            return Ok(known);
        }
        let learned = learn()?;
        if let Ok(mut entries) = self.0.lock() {
            entries.truncate(MOST_KEPT);
            entries.insert(0, (key, Box::new(learned.clone())));
        }
        Ok(learned)
    }
}
