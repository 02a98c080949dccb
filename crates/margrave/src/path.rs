//! The ways that a fit can take, so that tests can tell which it took.

/// See `docs/architecture.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    /// f32 values come from plain tiles …
    PlainTiles,
    /// … from fixed-point ones …
    FixedPointTiles,
    /// … in part from the squares of the classes …
    ClassSquares,
    /// … or from a search's table of products.
    Table,
    /// The solver works in f64.
    Double,
    /// A linear problem starts through w.
    ThroughW,
    /// A hard problem is solved by continuation in C.
    Continuation,
    /// Rows are cached.
    Cache,
    /// A full cache narrows to the active set.
    Refocus,
    /// A block is solved for which a full cache has no room.
    BesideCache,
    /// SMO steps run on the cached rows.
    CachedSteps,
    /// A Newton step is taken.
    Newton,
    /// Doubtful gradients are summed again from the cache …
    Resum,
    /// … or reconstructed in f64.
    Reconstruct,
}
