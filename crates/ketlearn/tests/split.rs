//! Stratified splits, and which duplicate rows stay together in them.

use ketlearn::data::split::{Splitter, sample_rows};
use ketlearn::ndarray::{Array2, Axis};
use ketlearn::{Labels, Table, Target};

use rand::RngExt;

fn make_classes(sizes: &[usize]) -> Target {
    let labels = sizes.iter().zip(0i64..).flat_map(|(&size, class)| vec![class; size]);
    Labels::new("y", labels).into()
}

fn draw_uniform(shape: (usize, usize), seed: u64) -> Array2<f64> {
    let mut rng = ketlearn::sim::support::random::stream(seed, "test", 0, 0);
    Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0))
}

fn make_splitter(points: &Array2<f64>) -> Splitter {
    Splitter::new(&Table::from_matrix(points.view()).unwrap(), None).unwrap()
}

#[test]
fn a_hold_out_set_is_stratified_and_seeded() {
    let hold_out =
        |seed| Splitter::without_groups(100).hold_out(&make_classes(&[80, 20]), 0.25, seed).unwrap();
    assert_eq!((hold_out(1).train.len(), hold_out(1).test.len()), (75, 25));
    assert_eq!(hold_out(1).test.iter().filter(|&&row| row >= 80).count(), 5);
    assert_ne!(hold_out(1), hold_out(2));
    assert_eq!(sample_rows(&make_classes(&[80, 20]), 10, 0).unwrap().len(), 10);
}

#[test]
fn a_class_with_one_row_is_in_the_training_set() {
    let split = Splitter::without_groups(3).hold_out(&make_classes(&[1, 1, 1]), 0.9, 0).unwrap();
    assert_eq!(split.train, [0, 1, 2]);
}

#[test]
fn folds_test_every_row_once() {
    let folds = Splitter::without_groups(11).make_folds(&make_classes(&[7, 4]), 3, 0).unwrap();
    let mut tested = Vec::from_iter(folds.into_iter().flat_map(|fold| fold.test));
    tested.sort_unstable();
    assert_eq!(tested, Vec::from_iter(0..11));
}

#[test]
fn copies_of_a_row_share_a_fold() {
    for (row_count, width, jitter) in
        [(150, 5, 0.0), (150, 5, 1e-3), (100, 2, 1e-3), (300, 60, 1e-2), (20_000, 8, 1e-3)]
    {
        let sources = Vec::from_iter((0..3 * row_count).map(|row| row % row_count));
        let noise = jitter * draw_uniform((sources.len(), width), 1);
        let splitter =
            make_splitter(&(draw_uniform((row_count, width), 0).select(Axis(0), &sources) + noise));
        let fold = &splitter.make_folds(&make_classes(&[sources.len()]), 5, 0).unwrap()[0];
        let is_trained = |row: usize| fold.train.binary_search(&row).is_ok();
        let leak_count =
            fold.test.iter().filter(|&&row| (0..3).any(|k| is_trained(sources[row] + k * row_count))).count();
        assert!(100 * leak_count <= fold.test.len(), "{leak_count} leaks with {row_count} rows of {width}");
        assert!(splitter.list_groups().len() * 100 >= 95 * row_count);
    }
}

#[test]
fn distinct_rows_and_chance_repeats_are_not_grouped() {
    let discrete = (2.0 * draw_uniform((600, 3), 0)).round();
    for points in [draw_uniform((600, 4), 0), draw_uniform((600, 40), 0), discrete] {
        assert!(make_splitter(&points).list_groups().len() >= 595);
    }
}
