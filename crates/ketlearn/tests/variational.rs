//! Fitting and saving variational models.

use std::num::NonZero;
use std::ops::ControlFlow;

use ketlearn::data::preprocessing::Reduce;
use ketlearn::data::table::Cells;
use ketlearn::estimator::progress::{Progress, Stage};
use ketlearn::models::variational::{VariationalClassifier, VariationalParams, VariationalRegressor};
use ketlearn::ndarray::Array2;
use ketlearn::prelude::*;
use ketlearn::{Error, sim};

/// Makes points on a circle, with the quadrant of each and its height at a large offset and scale.
fn make_circle(row_count: usize) -> (Table, Labels, RegressionTargets) {
    let points =
        Array2::from_shape_fn((row_count, 2), |(row, axis)| [f64::cos, f64::sin][axis](row as f64 + 0.5));
    let quadrant = |row| {
        ["a", "b", "c", "d"][2 * usize::from(points[[row, 0]] > 0.0) + usize::from(points[[row, 1]] > 0.0)]
    };
    let heights = points.column(1).iter().map(|y| 5e6 + 1e4 * y).collect();
    let labels = Labels::new("quadrant", (0..row_count).map(quadrant));
    (Table::from_matrix(points.view()).unwrap(), labels, RegressionTargets::new("height", heights).unwrap())
}

fn make_small_params(step_count: usize) -> VariationalParams {
    VariationalParams {
        n_qubits: Some(2),
        n_layers: 2,
        max_iter: Some(step_count),
        ..VariationalParams::default()
    }
}

fn fit<M: Fit>(params: &M::Params, table: &Table, target: impl Into<Target>) -> ketlearn::Result<M> {
    M::fit(params, &Dataset::new(table.clone(), target), &mut FitContext::default())
}

/// Fits a model that uses every part of the file format.
fn fit_full_model() -> (Model, Table) {
    let table = Table::new([
        ("x", Cells::Numbers(vec![0.1, f64::NAN, 0.7, 0.3])),
        ("y", Cells::Numbers(vec![1.0, 5.0, 2.0, 3.0])),
        ("color", Cells::Text([Some("red"), None, Some("blue"), Some("red")].into_iter().collect())),
    ])
    .unwrap();
    let params = VariationalParams { reduce: Reduce::Pca, ..make_small_params(2) };
    let model = fit::<VariationalClassifier>(&params, &table, Labels::new("k", [1, -1, 1, -1]));
    (model.unwrap().into(), table)
}

#[test]
fn four_text_classes_are_learned() {
    let (table, labels, _) = make_circle(40);
    let model = fit::<VariationalClassifier>(&VariationalParams::default(), &table, labels.clone()).unwrap();
    assert!(
        model.predict_proba(&table, &ExecutionContext::default()).unwrap().rows().into_iter().all(|row| (row
            .sum()
            - 1.0)
            .abs()
            < 1e-12)
    );
    let history = model.attributes().loss_history;
    assert!(history.len() == 300 && history[299] < history[0] / 2.0);
    assert!(
        Model::from(model).score(&Dataset::new(table, labels), &ExecutionContext::default()).unwrap() > 0.9
    );
}

#[test]
fn regressor_predicts_in_the_units_of_its_target() {
    let (table, _, heights) = make_circle(40);
    let model =
        Model::from(fit::<VariationalRegressor>(&make_small_params(150), &table, heights.clone()).unwrap());
    assert!(model.score(&Dataset::new(table, heights), &ExecutionContext::default()).unwrap() > 0.98);
    assert_eq!(Model::from_bytes(&model.to_bytes().unwrap()).unwrap(), model);
}

#[test]
fn result_depends_on_the_seed_and_not_on_the_thread_count() {
    // Narrow circuits are parallel over tasks of rows, and wide ones inside the program.
    for (rows, qubits) in [(1100, 2), (20, 16)] {
        let (table, labels, _) = make_circle(rows);
        let fit = |seed, threads| {
            let params = VariationalParams { n_qubits: Some(qubits), seed, ..make_small_params(3) };
            let context = ExecutionContext::with_threads(NonZero::new(threads));
            let dataset = Dataset::new(table.clone(), labels.clone());
            let model = VariationalClassifier::fit(&params, &dataset, &mut context.clone().into()).unwrap();
            (model.predict_proba(&table, &context).unwrap(), Model::from(model).to_bytes().unwrap())
        };
        let first = fit(1, 1);
        assert!(first == fit(1, 2));
        assert!(first.0 != fit(2, 1).0);
    }
}

#[test]
fn callback_receives_every_step_and_can_stop_the_fit() {
    let (table, _, heights) = make_circle(12);
    let (dataset, mut reports) = (Dataset::new(table, heights), Vec::new());
    let record = |progress: &Progress| {
        reports.push(*progress);
        ControlFlow::Continue(())
    };
    let model = VariationalRegressor::fit(
        &make_small_params(5),
        &dataset,
        &mut FitContext::new(ExecutionContext::default(), record),
    )
    .unwrap();
    assert!(
        reports
            .iter()
            .zip(1..)
            .all(|(progress, step)| (progress.step, progress.steps) == (step, reports.len()))
    );
    let training = reports.iter().filter(|progress| progress.stage == Stage::Training);
    assert_eq!(training.map(|progress| progress.loss).collect::<Vec<_>>(), model.attributes().loss_history);

    let canceled = VariationalRegressor::fit(
        &make_small_params(5),
        &dataset,
        &mut FitContext::new(ExecutionContext::default(), |_| ControlFlow::Break(())),
    );
    assert!(matches!(canceled, Err(Error::Sim(sim::Error::Interrupted))));

    let untuned = VariationalParams { penalty: Some(0.0), ..make_small_params(5) };
    let ended = VariationalRegressor::fit(
        &untuned,
        &dataset,
        &mut FitContext::new(ExecutionContext::default(), |_| ControlFlow::Break(())),
    );
    assert_eq!(ended.unwrap().attributes().loss_history.len(), 1);
}

#[test]
fn resources_count_the_circuit_and_its_parameter_shifts() {
    let (table, labels, _) = make_circle(10);
    let model = fit::<VariationalClassifier>(&make_small_params(3), &table, labels.clone()).unwrap();
    let resources = model.resources().unwrap();
    let circuit = model.build_circuit().unwrap().resources().unwrap();
    assert_eq!((circuit.qubits, circuit.cx_gates, circuit.one_qubit_gates, circuit.depth), (2, 2, 6, 5));
    assert_eq!((resources.prediction.circuit, resources.prediction.circuit_runs), (circuit, 1));
    assert_eq!(resources.fit.circuit_runs, 3 * 10 * (1 + 2 * circuit.one_qubit_gates));
}

#[test]
fn errors_name_invalid_params_and_targets() {
    let (table, labels, _) = make_circle(4);
    let get_error = |params, labels: &Labels| {
        fit::<VariationalClassifier>(&params, &table, labels.clone()).unwrap_err().to_string()
    };
    assert_eq!(
        get_error(VariationalParams { n_qubits: Some(64), ..make_small_params(1) }, &labels),
        "n_qubits must be from 1 to 30; got 64"
    );
    assert!(
        get_error(VariationalParams { learning_rate: f64::NAN, ..make_small_params(1) }, &labels)
            .starts_with("learning_rate")
    );
    assert!(get_error(make_small_params(0), &labels).starts_with("max_iter"));
    assert!(get_error(make_small_params(1), &Labels::new("y", ["a"; 4])).ends_with("got one class, \"a\""));
    assert!(get_error(make_small_params(1), &Labels::new("y", [0, 1])).contains("shape (4,); got (2,)"));
}

#[test]
fn save_is_atomic_and_leaves_no_temporary_file() {
    let (model, directory) = (fit_full_model().0, tempfile::tempdir().unwrap());
    let path = directory.path().join("model.safetensors");
    std::fs::write(&path, "older").unwrap();
    model.save(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap(), model);
    assert!(matches!(model.save(directory.path().join("absent/model")), Err(Error::Io { .. })));
    assert_eq!(std::fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn truncated_files_are_rejected() {
    let bytes = fit_full_model().0.to_bytes().unwrap();
    assert!((0..bytes.len()).all(|end| matches!(Model::from_bytes(&bytes[..end]), Err(Error::ModelFile(_)))));
}

#[test]
fn corrupted_files_are_rejected_or_predict_valid_probabilities() {
    let (model, table) = fit_full_model();
    let bytes = model.to_bytes().unwrap();
    for (index, byte) in (0..bytes.len()).flat_map(|index| [b'0', b'9', b'-', 0x7f, 0xff].map(|b| (index, b)))
    {
        let mut damaged = bytes.clone();
        damaged[index] = byte;
        // This reaches the validation behind the checksum, unless the container itself is broken.
        let _ = ketlearn::persistence::update_checksum(&mut damaged);
        match Model::from_bytes(&damaged)
            .map(|model| model.predict_proba(&table, &ExecutionContext::default()))
        {
            Ok(Ok(probabilities)) => assert!((probabilities.sum() - 4.0).abs() < 1e-9, "byte {index}"),
            Ok(Err(_)) | Err(Error::ModelFile(_)) => {}
            Err(other) => panic!("byte {index}: {other}"),
        }
    }
}

#[test]
fn a_file_with_any_bit_flipped_is_rejected() {
    let bytes = fit_full_model().0.to_bytes().unwrap();
    for bit in 0..8 * bytes.len() {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(matches!(Model::from_bytes(&damaged), Err(Error::ModelFile(_))), "bit {bit}");
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let mut bytes = fit_full_model().0.to_bytes().unwrap();
    let key = br#"format_version\":"#;
    let digit = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[digit] = b'9';
    assert!(Model::from_bytes(&bytes).unwrap_err().to_string().contains("format version 9"));
}
