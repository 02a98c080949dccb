//! What has been learned from some rows, kept for when a search asks again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

/// Results, by a hash of the numbers that they were learned from. Its clones share them.
#[derive(Debug)]
pub(crate) struct Memo<T>(Arc<Mutex<Vec<(u64, T)>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Memo<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Memo<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T: Clone> Memo<T> {
    /// No thread waits for another that is learning the same, since that one may be waiting for its help.
    pub fn get_or_learn<E>(
        &self,
        numbers: impl Iterator<Item = f64>,
        learn: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        /// Enough for each fold of a search under each scaling. Searches on shuffled labels push
        /// each other's out.
        const MOST_KEPT: usize = 256;
        let mut hasher = DefaultHasher::new();
        numbers.for_each(|number| number.to_bits().hash(&mut hasher));
        let key = hasher.finish();
        let find = || Some(self.0.lock().ok()?.iter().find(|entry| entry.0 == key)?.1.clone());
        if let Some(known) = find() {
            return Ok(known);
        }
        let learned = learn()?;
        if let Ok(mut entries) = self.0.lock() {
            entries.truncate(MOST_KEPT);
            entries.insert(0, (key, learned.clone()));
        }
        Ok(learned)
    }
}
