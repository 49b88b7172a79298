//! Cross-validates classifiers of several families through the estimator traits.
//!
//! `cargo run --release -p ketlearn --example cross_validate -- examples/data/iris.csv species`

use std::env;

use ketlearn::data::split::Splitter;
use ketlearn::data::table::csv::Header;
use ketlearn::models::kernel::QuantumSVC;
use ketlearn::models::linalg::LeastSquaresQSVM;
use ketlearn::models::neighbors::QuantumKNeighborsClassifier;
use ketlearn::models::variational::VariationalClassifier;
use ketlearn::prelude::*;

const FOLD_COUNT: usize = 5;

/// Computes the mean test accuracy of any classifier over stratified folds.
fn cross_validate<M: Fit + Predict>(params: &M::Params, dataset: &Dataset) -> ketlearn::Result<f64> {
    let folds = Splitter::new(&dataset.table, None)?.make_folds(&dataset.target, FOLD_COUNT, 0)?;
    let mut total = 0.0;
    for fold in &folds {
        let model = M::fit(params, &dataset.select(&fold.train), &mut FitContext::default())?;
        total += model.score(&dataset.select(&fold.test), &ExecutionContext::default())?;
    }
    Ok(total / folds.len() as f64)
}

fn print_scores<M: Supervised>(dataset: &Dataset) -> ketlearn::Result<()> {
    for (name, params) in M::list_defaults() {
        println!("{name:30}{:.3}", cross_validate::<M>(&params, dataset)?);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, target] = env::args().collect::<Vec<_>>().try_into().map_err(|_| "usage: TABLE TARGET")?;
    let dataset = Dataset::from_table(Table::read(path, Header::Auto)?, &target, Task::Classify, &[])?;
    print_scores::<VariationalClassifier>(&dataset)?;
    print_scores::<QuantumSVC>(&dataset)?;
    print_scores::<QuantumKNeighborsClassifier>(&dataset)?;
    print_scores::<LeastSquaresQSVM>(&dataset)?;
    Ok(())
}

#[test]
fn classifiers_of_two_families_learn_iris() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/iris.csv");
    let dataset =
        Dataset::from_table(Table::read(path, Header::Auto).unwrap(), "species", Task::Auto, &[]).unwrap();
    assert!(cross_validate::<QuantumSVC>(&Default::default(), &dataset).unwrap() > 0.9);
    assert!(cross_validate::<QuantumKNeighborsClassifier>(&Default::default(), &dataset).unwrap() > 0.9);
}
