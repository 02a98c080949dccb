//! The ways that a fit can take, so that tests can tell which it took.

/// See `docs/architecture.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    /// f32 values come from plain tiles …
    PlainTiles,
    /// … from careful ones …
    CarefulTiles,
    /// … in part from the squares of the classes …
    ClassSquares,
    /// … or from a search's table of products.
    Table,
    /// The solver works in f64.
    Double,
    /// A linear problem starts through w.
    ThroughW,
    /// A hard problem is first solved within smaller bounds.
    Ladder,
    /// Rows are admitted to a cache.
    Cache,
    /// A full cache moves to a level.
    Refocus,
    /// A block is solved for which a full cache has no room.
    BesideCache,
    /// Pair steps run on the lines of the cache.
    CachedSteps,
    /// A Newton step is taken.
    Newton,
    /// Doubtful sums are added up again from the cache …
    Recount,
    /// … or computed afresh in f64.
    Refresh,
}
