//! Finds rows with the same features.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::Matrix;
use crate::threads;

const ROWS_PER_TASK: usize = 1024;

/// For each row of `rows`, which is ascending, the first of them with the same features.
/// Other rows map to themselves.
pub(crate) fn first_copies(features: &Matrix, rows: &[u32]) -> Vec<u32> {
    let mut hashes = vec![0; rows.len()];
    let tasks = rows.chunks(ROWS_PER_TASK).zip(hashes.chunks_mut(ROWS_PER_TASK));
    threads::for_each(16 * features.stored(), tasks, |(rows, hashes)| {
        rows.iter().zip(hashes).for_each(|(&row, hash)| *hash = hash_row(features, row as usize));
    });
    let mut first: Vec<u32> = (0..features.rows() as u32).collect();
    let mut seen: HashMap<u64, u32, BuildHasherDefault<Unchanged>> = HashMap::default();
    seen.reserve(rows.len());
    let (mut own, mut other) = (Vec::new(), Vec::new());
    for (&row, hash) in rows.iter().zip(hashes) {
        let earlier = *seen.entry(hash).or_insert(row);
        if earlier != row
            && features.nonzeros(row as usize, &mut own)
                == features.nonzeros(earlier as usize, &mut other)
        {
            first[row as usize] = earlier;
        }
    }
    first
}

/// A sum over the entries in which zeros count for nothing, so dense and sparse rows agree.
fn hash_row(features: &Matrix, row: usize) -> u64 {
    let mut hash = 0u64;
    features.for_each_entry(row, |column, value| {
        let key = (column as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93) ^ 0x9E37_79B9_7F4A_7C15;
        let product = u128::from((value + 0.0).to_bits()) * u128::from(key);
        hash = hash.wrapping_add((product >> 64) as u64 ^ product as u64);
    });
    (hash ^ hash >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32)
}

/// For keys that are hashes already.
#[derive(Default)]
struct Unchanged(u64);

impl Hasher for Unchanged {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| hash.rotate_left(8) ^ u64::from(byte));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}
