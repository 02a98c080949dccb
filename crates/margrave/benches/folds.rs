//! How the time to make folds grows with the rows: `cargo bench --bench folds`.

use std::hint::black_box;
use std::time::Instant;

use margrave::{Splitter, Stratum};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Simulated: a class, a site with one level for each `rows_per_site` rows, and a measurement.
fn table(rows: usize, rows_per_site: usize) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut column = |levels: usize| (0..rows).map(|_| random.random_range(0..levels)).collect();
    let (class, site) = (column(3), column((rows / rows_per_site).max(20)));
    (class, site, (0..rows).map(|_| random.random()).collect())
}

fn seconds((class, site, measure): &(Vec<usize>, Vec<usize>, Vec<f64>)) -> f64 {
    let started = Instant::now();
    let splitter = Splitter::new(5)
        .stratify(Stratum::categorical(class))
        .stratify(Stratum::categorical(site))
        .stratify(Stratum::numeric(&measure[..]))
        .shuffle(0);
    black_box(splitter.assign(class.len()).expect("the request is possible"));
    started.elapsed().as_secs_f64()
}

fn main() {
    for (name, rows_per_site) in [("20 sites", usize::MAX), ("a site for every 20 rows", 20)] {
        let tables = [100_000, 1_000_000].map(|rows| table(rows, rows_per_site));
        let runs: Vec<[f64; 2]> = (0..7).map(|_| tables.each_ref().map(seconds)).collect();
        let [small, large] = [0, 1].map(|size| {
            let mut times: Vec<f64> = runs.iter().map(|run| run[size]).collect();
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        });
        println!(
            "{name}: 100,000 rows {small:.4} s, 1,000,000 rows {large:.4} s, ratio {:.1}",
            large / small
        );
    }
}
