//! The features that each type of column becomes.

use ketlearn::data::preprocessing::{PreprocessingOptions, Preprocessor, Scale};
use ketlearn::data::table::csv::{Header, parse};
use ketlearn::ndarray::{Array1, Array2, Axis, array};
use ketlearn::{Error, Table, Target};

fn parse_table(text: &str) -> Table {
    parse(text.as_bytes(), Header::Auto).unwrap()
}

/// A table of 40 rows, with a column `x` of numbers and a column `name`.
fn make_table(name: &str, cell: impl Fn(usize) -> String) -> Table {
    let rows: String = (0..40).map(|row| format!("{}.5,\"{}\"\n", row % 7, cell(row))).collect();
    parse_table(&format!("x,{name}\n{rows}"))
}

#[test]
fn imputation_and_categories_are_fitted_on_the_training_rows() {
    let train = parse_table("x,colour\n1,red\n2,blue\n,red\n9,\n");
    let (preprocessor, features) = Preprocessor::fit(&train, Scale::None, None).unwrap();
    assert_eq!(features, array![[1., 1., 0., 0.], [2., 0., 0., 1.], [2., 1., 0., 0.], [9., 0., 1., 0.]]);
    assert_eq!(
        preprocessor.notes(),
        ["imputed missing values with the median: \"x\"", "encoded as categories: \"colour\""]
    );

    let reordered = parse_table("Colour,extra,x\ngreen,0,NA\nblue,0,100\n");
    assert_eq!(preprocessor.transform(&reordered).unwrap(), array![[2., 0., 0., 0.], [100., 0., 0., 1.]]);
    assert!(
        matches!(preprocessor.transform(&parse_table("x\n1\n")), Err(Error::NoColumn { name, .. }) if name == "colour")
    );
}

#[test]
fn numeric_category_matches_in_a_numeric_column() {
    let doors = make_table("doors", |row| ["2", "4", "more"][row % 3].into());
    let (preprocessor, features) = Preprocessor::fit(&doors, Scale::Auto, None).unwrap();
    assert_eq!(preprocessor.transform(&parse_table("x,doors\n1.5,4.0\n")).unwrap().row(0), features.row(1));
}

#[test]
fn scaling_is_accurate_at_any_magnitude() {
    for size in [1e-200, 1.0, 1e200] {
        let table = Table::from_matrix((array![[1.0], [1.0], [3.0], [3.0]] * size).view()).unwrap();
        for scale in [Scale::Auto, Scale::Standard, Scale::MinMax] {
            let features = Preprocessor::fit(&table, scale, None).unwrap().1;
            assert!((features - array![[-1.], [-1.], [1.], [1.]]).iter().all(|error| error.abs() < 1e-12));
        }
    }
}

#[test]
fn only_automatic_scaling_compresses_large_values() {
    let scale_values = |scale| {
        let preprocessor = Preprocessor::fit(&parse_table("x\n-1\n1\n"), scale, None).unwrap().0;
        preprocessor.transform(&parse_table("x\n2\n100\n1000\n")).unwrap().column(0).to_vec()
    };
    assert_eq!(scale_values(Scale::Standard), [2.0, 100.0, 1000.0]);
    let compressed = scale_values(Scale::Auto);
    assert!(compressed[0] == 2.0 && compressed[1] + 1.0 < compressed[2] && compressed[2] < 11.0);
}

#[test]
fn ids_counters_free_text_and_constants_are_dropped_and_not_required_again() {
    for (table, note) in [
        (make_table("code", |row| format!("A{row}")), "ids"),
        (make_table("remark", |row| format!("seen on day {}", row.min(30))), "free text"),
        (make_table("PassengerId", |row| (1000 + 7 * row).to_string()), "ids"),
        (make_table("Unnamed: 0", |row| (row % 20).to_string()), "ids"),
        (make_table("Serial No.", |row| row.to_string()), "ids"),
        (make_table("RowNumber", |row| row.to_string()), "ids"),
        (make_table("a", |row| (1 + row).to_string()), "row counter"),
        (make_table("a", |row| (row * 7 % 40).to_string()), "row counter"),
        (
            make_table("why", |row| if row < 5 { format!("lost on day {row}.") } else { String::new() }),
            "free text",
        ),
        (make_table("unit", |_| "cm".into()), "constant"),
        (make_table("day", |_| "2024-01-01".into()), "constant"),
        (make_table("blank", |_| String::new()), "empty"),
    ] {
        let preprocessor = Preprocessor::fit(&table, Scale::Auto, None).unwrap().0;
        assert!(preprocessor.notes()[0].contains(note), "{:?}", preprocessor.notes());
        assert_eq!(preprocessor.transform(&parse_table("x\n1\n")).unwrap().dim(), (1, 1));
    }
}

#[test]
fn no_column_is_dropped_for_its_name_alone() {
    for (table, width) in [
        (make_table("year", |row| (1980 + row).to_string()), 2),
        (make_table("id", |row| format!("{row}.5")), 2),
        (make_table("index", |row| (row * row % 11).to_string()), 2),
        (make_table("Subject ID", |row| format!("S{}", row % 12)), 13),
        (make_table("Comments", |row| ["good", "bad"][row % 2].into()), 3),
    ] {
        assert_eq!(
            Preprocessor::fit(&table, Scale::Auto, None).unwrap().0.width(),
            width,
            "{:?}",
            table.names()
        );
    }
}

#[test]
fn dates_times_and_durations_become_increasing_numbers() {
    let formats: [fn(usize) -> String; 11] = [
        |k| format!("2024-01-{k:02}"),
        |k| format!("Jan {k}, 2024"),
        |k| format!("{k:02}-Mar-24"),
        |k| format!("2024年3月{k}日"),
        |k| format!("{k:02}.03.2024"),
        |k| format!("{k:02}/03/2024"),
        |k| format!("03/{k}/2024 9:00 AM"),
        |k| format!("{k}:00"),
        |k| format!("01/{}", 2000 + k),
        |k| format!("{}Q{}", 2020 + k / 4, 1 + k % 4),
        |k| format!("{k} days 01:00:00"),
    ];
    for format in formats {
        let features =
            Preprocessor::fit(&make_table("t", |row| format(1 + row / 2)), Scale::Auto, None).unwrap().1;
        let is_increasing = features.column(1).iter().step_by(2).is_sorted_by(|a, b| a < b);
        assert!(features.ncols() == 2 && is_increasing, "{}", format(1));
    }
}

#[test]
fn target_encoding_does_not_give_a_row_its_own_target() {
    let draw_class = |row: u32| (ketlearn::sim::support::random::derive(0, "class", row.into()) % 2) as u32;
    // Each of 200 categories has two rows, whose classes are unrelated to it.
    let rows: String =
        (0..400u32).map(|row| format!("c{},{row}.5,{}\n", row % 200, draw_class(row))).collect();
    let mut table = parse_table(&format!("category,x,y\n{rows}"));
    let target = Target::from_column(&table, 2).unwrap();
    table.remove("y").unwrap();
    let options = PreprocessingOptions { target: Some(&target), ..Default::default() };
    let (preprocessor, cross_fitted) = Preprocessor::fit_with(&table, &options).unwrap();
    let signs = Array1::from_iter((0..400u32).map(|row| f64::from(draw_class(row)) - 0.5));
    let correlate = |features: &Array2<f64>| {
        let column = features.column(0);
        column.dot(&signs) / (column.dot(&column) * signs.dot(&signs)).sqrt()
    };
    assert_eq!(preprocessor.width(), 2);
    assert!(correlate(&preprocessor.transform(&table).unwrap()) > 0.5 && correlate(&cross_fitted) < 0.15);
}

#[test]
fn text_in_a_numeric_column_is_an_error() {
    for (invalid, distinct) in [("oops", 40), ("oops", 2), ("inf", 40), ("$3", 40), ("1,23.5", 40)] {
        let table =
            make_table("y", |row| if row == 8 { invalid.into() } else { (row % distinct).to_string() });
        let errors =
            [Preprocessor::fit(&table, Scale::Auto, None).err(), Target::from_column(&table, 1).err()];
        for message in errors.map(|error| error.unwrap().to_string()) {
            assert!(message.starts_with("line 10, column \"y\"") && message.contains(invalid), "{message}");
        }
    }
}

#[test]
fn open_ended_ordinal_scale_is_categorical_unless_only_one_cell_is_text() {
    let fit = |open| {
        let table = make_table("y", |row| if row < open { "3+".into() } else { (row % 3).to_string() });
        Preprocessor::fit(&table, Scale::Auto, None)
    };
    assert_eq!(fit(2).unwrap().0.width(), 5);
    assert!(fit(1).unwrap_err().to_string().starts_with("line 2, column \"y\""));
}

#[test]
fn many_numbers_with_a_unit_are_an_error_and_a_few_are_categories() {
    let fit = |distinct| {
        Preprocessor::fit(&make_table("y", |row| format!("{} kg", row % distinct)), Scale::Auto, None)
    };
    assert!(fit(15).unwrap_err().to_string().starts_with("line 2, column \"y\": \"0 kg\" is not a number"));
    assert_eq!(fit(3).unwrap().0.width(), 4);
}

#[test]
fn principal_components_preserve_the_distances_of_rows_that_they_span() {
    for (rows, width) in [(30, 6), (6, 30)] {
        let wave = |(i, j): (usize, usize)| ((i * i + 3 * j * (i + 1)) as f64).sin();
        let matrix =
            Array2::from_shape_fn((rows, 2), wave).dot(&Array2::from_shape_fn((2, width), wave)) + 7.0;
        let table = Table::from_matrix(matrix.view()).unwrap();
        let features = Preprocessor::fit(&table, Scale::None, Some(4)).unwrap().1;
        assert_eq!(features.ncols(), 2);
        let centered = &matrix - &matrix.mean_axis(Axis(0)).unwrap();
        let difference = features.dot(&features.t()) - centered.dot(&centered.t());
        assert!(difference.iter().all(|error| error.abs() < 1e-9));
        assert!(features.column(0).var(0.0) > features.column(1).var(0.0));
    }
}

#[test]
fn a_target_is_classes_or_numbers_by_its_values() {
    let classes = |cell: fn(usize) -> String| {
        Target::from_column(&make_table("y", cell), 1).map(|target| matches!(target, Target::Classes(_)))
    };
    assert!(classes(|row| ["a", "b"][row % 2].into()).unwrap());
    assert!(classes(|row| (row % 10).to_string()).unwrap());
    assert!(!classes(|row| row.to_string()).unwrap());
    assert!(!classes(|row| format!("{}.5", row % 3)).unwrap());
    assert!(classes(|row| format!("name {row}")).unwrap_err().to_string().contains("ids or free text"));
}
