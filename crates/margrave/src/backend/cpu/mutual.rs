//! Sums of some rows over those same rows, with each value computed once for both of its rows.

use super::Block;
use super::source::Source;
use crate::error::Result;
use crate::run::Run;
use crate::simd::{Isa, PADDING};
use crate::threads;

/// The rows of one pass meet each other in both directions, so longer passes waste more; shorter
/// ones wake the threads more often.
const COLUMNS_PER_PASS: usize = 512;
const ROWS_PER_TASK: usize = 96;

/// For each of the `terms` (row, β), Σ β·k over them all.
pub(super) fn sums(source: &dyn Source<f64>, terms: &[(u32, f64)], run: &Run) -> Result<Vec<f64>> {
    let (rows, beta): (Vec<u32>, Vec<f64>) = terms.iter().copied().unzip();
    let (isa, mut sums) = (Isa::chosen(), vec![0.0; rows.len()]);
    let width = source.widest().min(COLUMNS_PER_PASS);
    for start in (0..rows.len()).step_by(COLUMNS_PER_PASS) {
        let end = rows.len().min(start + COLUMNS_PER_PASS);
        source.add_moves(&terms[start..end], (&rows[start..end], &mut sums[start..end]), run)?;
        let work = (rows.len() - end) * COLUMNS_PER_PASS * source.cost();
        let parts: Vec<_> =
            rows[start..end].chunks(width).zip(beta[start..end].chunks(width)).collect();
        let strips = threads::collect(work, if work > 0 { parts.len() } else { 0 }, |at| {
            source.strip(parts[at].0)
        });
        let later: Vec<_> =
            rows[end..].chunks(ROWS_PER_TASK).zip(beta[end..].chunks(ROWS_PER_TASK)).collect();
        let results = threads::collect(work, later.len(), |task| {
            let (rows, own_beta) = later[task];
            let terms: Vec<(u32, f64)> = (0..).zip(own_beta.iter().copied()).collect();
            let (mut across, mut down) = (vec![0.0; rows.len()], Vec::new());
            let mut values = Block::zeros(rows.len(), width);
            for (strip, (_, beta)) in strips.iter().zip(&parts) {
                let mut lines = values.lines(beta.len());
                strip(rows, &mut lines);
                across.iter_mut().zip(lines).for_each(|(sum, line)| *sum += isa.dot(line, beta));
                let mut part = vec![0.0; beta.len().next_multiple_of(PADDING)];
                isa.add_rows(&values.values, values.stride, &terms, &mut part);
                down.extend_from_slice(&part[..beta.len()]);
            }
            (across, down)
        });
        for ((across, down), first) in results.iter().zip((end..).step_by(ROWS_PER_TASK)) {
            isa.add_scaled(1.0, across, &mut sums[first..]);
            isa.add_scaled(1.0, down, &mut sums[start..]);
        }
    }
    Ok(sums)
}
