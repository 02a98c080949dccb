//! The order of a classifier's one-vs-one machines: (0, 1), (0, 2), …, (1, 2), ….

/// The pairs of `classes` classes.
pub(crate) fn class_pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

/// The position among those of the pair of two different classes.
pub(super) fn pair_position(one: usize, other: usize, classes: usize) -> usize {
    let (first, second) = (one.min(other), one.max(other));
    first * (2 * classes - first - 1) / 2 + second - first - 1
}
