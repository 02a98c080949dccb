//! Blocks that earlier problems are done with. Fresh memory costs more to touch than to fill.

use std::sync::Mutex;

use super::Block;

#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Block<f32>>>);

impl Pool {
    /// An empty block if there is no other.
    pub fn take(&self) -> Block<f32> {
        self.0.lock().ok().and_then(|mut blocks| blocks.pop()).unwrap_or_default()
    }

    pub fn put(&self, block: Block<f32>) {
        if let Ok(mut blocks) = self.0.lock() {
            blocks.push(block);
        }
    }
}
