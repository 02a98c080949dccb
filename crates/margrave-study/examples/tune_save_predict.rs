//! Reads a CSV, tunes, saves, loads and predicts. Run it from the root of the repository.

use margrave_model::Model;
use margrave_study::Tuner;
use margrave_table::read_features;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (table, saved) = ("examples/breast-cancer.csv", std::env::temp_dir().join("cells.model"));

    let tuned = Tuner::new("diagnosis").tune(table)?;
    let (error, [least, most]) = tuned.estimate();
    println!("error to expect: {error:.3}, and most likely from {least:.3} to {most:.3}");
    tuned.model.save(&saved)?;

    let model = Model::load(&saved)?;
    let rows = read_features(table, model.input())?;
    for label in &model.predict(&rows)?[17..22] {
        println!("{label}");
    }
    Ok(())
}
