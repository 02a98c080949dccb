//! Takes a share of every cell, so that the share of each cell, of each level of two columns, and
//! of the total is the exact one rounded up or down.
//!
//! The exact shares are a circulation: from a source through the first column's levels, along the
//! cells to the second column's levels, into a sink, and back. A node with one fractional edge has
//! another, so a walk along such edges closes a cycle, and pushing around that cycle makes an edge
//! whole and keeps every node in balance. Pushing in the direction that raises the sum of squares
//! bounds all walks together by the denominator times the flow (Schrijver, 1998).

use super::stratum::Levels;

const NOWHERE: usize = usize::MAX;

/// Some rows of one cell.
#[derive(Clone, Copy)]
pub(super) struct Lot {
    pub cell: usize,
    /// Its level in each of the two columns.
    pub levels: [usize; 2],
    pub rows: usize,
}

struct Edge {
    ends: [usize; 2],
    /// In units of 1 / denominator.
    flow: u64,
}

/// Divides the lots into the share `numerator / denominator` and the rest.
pub(super) fn divide(lots: &[Lot], numerator: usize, denominator: usize) -> [Vec<Lot>; 2] {
    let [first, second] = [0, 1].map(|side| {
        let levels = || lots.iter().map(|lot| lot.levels[side] as u64);
        Levels::compact(levels(), levels().max().unwrap_or(0) + 1)
    });
    let (source, sink) = (first.count + second.count, first.count + second.count + 1);
    let (mut edges, mut through) = (Vec::new(), vec![0; source]);
    for (at, lot) in lots.iter().enumerate() {
        let ends = [first.codes[at], first.count + second.codes[at]];
        let flow = lot.rows as u64 * numerator as u64;
        ends.iter().for_each(|&node| through[node] += flow);
        edges.push(Edge { ends, flow });
    }
    edges.push(Edge { ends: [sink, source], flow: through[..first.count].iter().sum() });
    for (node, flow) in through.into_iter().enumerate() {
        edges.push(Edge {
            ends: if node < first.count { [source, node] } else { [node, sink] },
            flow,
        });
    }
    make_whole(&mut edges, sink + 1, denominator as u64);

    let mut shares = [Vec::new(), Vec::new()];
    for (lot, edge) in lots.iter().zip(edges) {
        let taken = (edge.flow / denominator as u64) as usize;
        for (share, rows) in shares.iter_mut().zip([taken, lot.rows - taken]) {
            share.extend((rows > 0).then_some(Lot { rows, ..*lot }));
        }
    }
    shares
}

fn make_whole(edges: &mut [Edge], nodes: usize, unit: u64) {
    let mut open = vec![Vec::new(); nodes];
    for (index, edge) in edges.iter().enumerate().filter(|(_, edge)| edge.flow % unit != 0) {
        edge.ends.iter().for_each(|&node| open[node].push(index));
    }
    // Each step is a node and the edge by which the walk left it.
    let (mut walk, mut place): (Vec<(usize, usize)>, _) = (Vec::new(), vec![NOWHERE; nodes]);
    for start in 0..nodes {
        let mut node = start;
        loop {
            let arrival = walk.last().map_or(NOWHERE, |step| step.1);
            let is_whole = |edge: usize| edges[edge].flow.is_multiple_of(unit);
            let Some(edge) = onward(&mut open[node], arrival, is_whole) else { break };
            place[node] = walk.len();
            walk.push((node, edge));
            node = edges[edge].ends[usize::from(edges[edge].ends[0] == node)];
            if place[node] != NOWHERE {
                let first = place[node];
                push_around(&walk[first..], edges, unit);
                walk.drain(first..).for_each(|(node, _)| place[node] = NOWHERE);
            }
        }
    }
}

/// A fractional edge other than `arrival`. Whole ones are dropped from the list on the way.
fn onward(
    open: &mut Vec<usize>,
    arrival: usize,
    is_whole: impl Fn(usize) -> bool,
) -> Option<usize> {
    for at in (0..open.len()).rev() {
        if is_whole(open[at]) {
            open.swap_remove(at);
        } else if open[at] != arrival {
            return Some(open[at]);
        }
    }
    None
}

fn push_around(cycle: &[(usize, usize)], edges: &mut [Edge], unit: u64) {
    let room_ahead = |&(node, edge): &(usize, usize)| {
        let rest = edges[edge].flow % unit;
        if edges[edge].ends[0] == node { unit - rest } else { rest }
    };
    let ahead = 2 * cycle.iter().map(room_ahead).sum::<u64>() <= unit * cycle.len() as u64;
    let rooms = cycle.iter().map(room_ahead).map(|room| if ahead { room } else { unit - room });
    let amount = rooms.min().unwrap_or(0);
    for &(node, edge) in cycle {
        let Edge { ends, flow } = &mut edges[edge];
        *flow = if (ends[0] == node) == ahead { *flow + amount } else { *flow - amount };
    }
}
