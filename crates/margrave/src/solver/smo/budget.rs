//! How the memory for kernel values is divided. It depends on the problems alone, never on the
//! threads: those only decide how many of the problems that fit are in fact running.

use super::working_set;

/// What a cache leaves to the blocks at least: a quarter of the budget, or this if it is less.
const LEFT_TO_BLOCKS: usize = 64 << 20;
/// Blocks seldom grow to their largest size, so among many problems each gets only a share for them,
/// of at least one in this many. A smaller one would slow down the ill-conditioned problems.
const MOST_SHARES: usize = 16;

/// The bytes that one problem may take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub cache: usize,
    pub blocks: usize,
}

impl Budget {
    /// For one of so many `problems`, with a cache that could use `wanted` bytes.
    pub fn new(total: usize, problems: usize, variables: usize, wanted: usize) -> Self {
        let cache = wanted.min(total - LEFT_TO_BLOCKS.min(total / 4));
        let share = (total / problems.clamp(1, MOST_SHARES)).max(LEFT_TO_BLOCKS);
        Self { cache, blocks: working_set::peak_bytes(variables, share.min(total - cache)) }
    }

    /// For a squared loss: with room for one block of all the variables, if the total has that.
    pub fn whole(self, total: usize, variables: usize) -> Self {
        let whole = working_set::whole_bytes(variables).filter(|own| own + self.cache <= total);
        Self { blocks: self.blocks.max(whole.unwrap_or(0)), ..self }
    }

    pub fn bytes(self) -> usize {
        self.cache + self.blocks
    }
}
