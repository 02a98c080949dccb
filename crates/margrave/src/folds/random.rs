//! The random numbers behind folds. They must never change, so only the raw stream is borrowed.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

pub(crate) struct Random {
    stream: ChaCha8Rng,
    shuffles: bool,
}

impl Random {
    /// Without a seed nothing is shuffled, and draws come from a fixed stream.
    pub fn new(seed: Option<u64>, repeat: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.unwrap_or(0).to_le_bytes());
        key[8..16].copy_from_slice(&repeat.to_le_bytes());
        Self { stream: ChaCha8Rng::from_seed(key), shuffles: seed.is_some() }
    }

    pub fn shuffles(&self) -> bool {
        self.shuffles
    }

    pub fn below(&mut self, limit: usize) -> usize {
        ((u128::from(self.stream.next_u64()) * limit as u128) >> 64) as usize
    }

    /// Fair tosses, without end.
    pub fn coins(&mut self) -> impl Iterator<Item = bool> {
        let words = std::iter::repeat_with(|| self.stream.next_u64());
        words.flat_map(|word| (0..64).map(move |bit| word >> bit & 1 == 1))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..if self.shuffles { items.len() } else { 0 }).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
