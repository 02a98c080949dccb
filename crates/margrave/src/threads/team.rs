//! Shares out work that comes in steps of a few microseconds, too short to wake a thread for.
//!
//! Idle threads of the pool join the team, and spin while they wait. The leader does every share
//! that no helper has taken, so it never waits for one that is absent.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, TryLockError};

/// A waiting thread offers its core to others after this many looks.
const SPINS: u32 = 1000;
/// In place of the number of an order.
const DISMISSED: u64 = u64::MAX;

/// Keeps what two threads write out of one line of the processor's cache.
#[repr(align(128))]
struct Apart<T>(T);

pub(crate) struct Team<'w, Share, Order> {
    /// Each with the number of the last order carried out on it.
    shares: Vec<Apart<Mutex<(u64, Share)>>>,
    board: Apart<Board<Order>>,
    work: &'w (dyn Fn(&mut Share, Order) + Sync),
}

/// The latest order with its number, and that number alone for helpers to watch.
struct Board<Order> {
    published: AtomicU64,
    latest: Mutex<Option<(u64, Order)>>,
}

/// How many shares are worth having, at most `wanted`.
pub(crate) fn team_size(wanted: usize) -> usize {
    if wanted < 2 || !super::IS_WORKER.get() {
        return 1;
    }
    wanted.min(rayon::current_num_threads()).min(super::cores())
}

/// Runs `lead`, whose orders `work` carries out on each of the `shares`, and gives those back.
pub(crate) fn with_team<Share: Send, Order: Copy + Send, R>(
    shares: Vec<Share>,
    work: &(dyn Fn(&mut Share, Order) + Sync),
    lead: impl FnOnce(&Team<Share, Order>) -> R,
) -> (R, Vec<Share>) {
    struct Dismissal<'a>(&'a AtomicU64);
    impl Drop for Dismissal<'_> {
        fn drop(&mut self) {
            self.0.store(DISMISSED, Ordering::Release);
        }
    }
    let shares = shares.into_iter().map(|share| Apart(Mutex::new((0, share)))).collect();
    let board = Apart(Board { published: AtomicU64::new(0), latest: Mutex::new(None) });
    let team = Team { shares, board, work };
    let result = if team.shares.len() > 1 && super::IS_WORKER.get() {
        rayon::in_place_scope(|scope| {
            let (team, _dismissal) = (&team, Dismissal(&team.board.0.published));
            (1..team.shares.len()).for_each(|index| scope.spawn(move |_| team.help(index)));
            lead(team)
        })
    } else {
        lead(&team)
    };
    let shares = team.shares.into_iter().filter_map(|share| share.0.into_inner().ok());
    (result, shares.map(|(_, share)| share).collect())
}

impl<Share, Order: Copy> Team<'_, Share, Order> {
    /// Has the order carried out on every share, and then shows each to `read`, in their order.
    pub fn order(&self, order: Order, mut read: impl FnMut(&Share)) {
        let Board { published, latest } = &self.board.0;
        let number = published.load(Ordering::Relaxed) + 1;
        *take(latest) = Some((number, order));
        published.store(number, Ordering::Release);
        for share in &self.shares {
            let mut share = take(&share.0);
            self.carry_out(&mut share, (number, order));
            read(&share.1);
        }
    }

    fn help(&self, index: usize) {
        let (Board { published, latest }, mut seen) = (&self.board.0, 0);
        loop {
            seen = wait_for(|| {
                Some(published.load(Ordering::Acquire)).filter(|&number| number != seen)
            });
            if seen == DISMISSED {
                return;
            }
            let Some(order) = *take(latest) else { continue };
            if let Ok(mut share) = self.shares[index].0.try_lock() {
                self.carry_out(&mut share, order);
            }
        }
    }

    fn carry_out(&self, (done, share): &mut (u64, Share), (number, order): (u64, Order)) {
        if *done < number {
            (self.work)(share, order);
            *done = number;
        }
    }
}

/// Locks without going to sleep.
fn take<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    wait_for(|| match mutex.try_lock() {
        Ok(guard) => Some(guard),
        // The pool passes the helper's panic on.
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    })
}

fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let mut looks = 0;
    loop {
        if let Some(found) = look() {
            return found;
        }
        looks += u32::from(looks < SPINS);
        if looks < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_share_gets_every_order_once_and_in_turn() {
        let record = |seen: &mut Vec<u32>, order| seen.push(order);
        for threads in [1, 2, 7] {
            let ((), shares) = crate::threads::install(Some(threads), usize::MAX, || {
                with_team(vec![Vec::new(); 3], &record, |team| {
                    for order in 0..2000 {
                        team.order(order, |seen| assert_eq!(seen.last(), Some(&order)));
                    }
                })
            });
            assert_eq!(shares, vec![Vec::from_iter(0..2000); 3]);
        }
    }
}
