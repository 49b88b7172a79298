//! Each dialect of a table gives the clean file's table, or an error that names the cause.

use ketlearn::Table;
use ketlearn::data::table::Cells;
use ketlearn::data::table::csv::{Header, parse};

const CLEAN: &str = "width,count,kind\n1.5,2,é\n-0.25,7,b\n";

fn parse_csv(text: &str) -> Table {
    parse(text.as_bytes(), Header::Auto).unwrap()
}

fn read_error(text: impl AsRef<[u8]>) -> String {
    parse(text.as_ref(), Header::Auto).unwrap_err().to_string()
}

#[test]
fn columns_are_typed() {
    let table = parse_csv(CLEAN);
    assert_eq!(table.names(), ["width", "count", "kind"]);
    assert_eq!(table.columns()[0], Cells::Numbers(vec![1.5, -0.25]));
    assert_eq!(table.columns()[2], Cells::Text([Some("é"), Some("b")].into_iter().collect()));
}

#[test]
fn every_dialect_gives_the_same_table() {
    let clean = parse_csv(CLEAN);
    for text in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,,\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\t\n"),
        format!("{CLEAN}Total,9,\n"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace('-', "−"),
        CLEAN.replace(',', " "),
        CLEAN.replace(',', "   ").replace('\n', " \n  "),
        CLEAN.replace(',', " ").replace('.', ","),
        CLEAN.replace(",2,", " 2,").replace(',', "\t"),
        CLEAN.replace(",2", ",,2").replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " | ").replace('.', ","),
        "| width | count | kind |\n|---|:---:|---|\n| 1.5 | 2 | é |\n| -0.25 | 7 | b |\n".into(),
        "'width','count','kind'\n'1.5','2', 'é'\n'-0.25','7','b'\n".into(),
        CLEAN.replacen('\n', "\ncm,1/s,\n", 1),
        CLEAN.replacen('\n', "\n[m],-,label\nmean,sum,\n", 1),
        CLEAN.replacen('\n', "\ncm,kg\n", 1).replace(',', " "),
        CLEAN.replacen('\n', "\n-,-,\n", 1),
        format!("Sizes,,Labels\n{CLEAN}"),
        CLEAN.replace("é\n", "é\n# checked\n"),
        format!("# {}# the end\n", CLEAN.replace(',', " ")),
        format!("#{}", CLEAN.replace(',', " ")),
        format!("# three more words\n{}", CLEAN.replace(',', " ")),
        format!("Three more words\n{}", CLEAN.replace(',', "\t")),
        format!("Measurements of the year 2024\n{}", CLEAN.replace(',', " ")),
        format!("Measurements\n\n{CLEAN}"),
        format!("# made by a, b, c, d\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Measurements,,\n,,\n{CLEAN}"),
        "\"width\", \"count\", \"kind\"\n\"1,5\",2e0, \"é\"\n\"-0,25\",+7,b\n".into(),
    ] {
        let table = parse_csv(&text);
        assert_eq!((table.names(), table.columns()), (clean.names(), clean.columns()), "{text:?}");
    }
}

#[test]
fn missing_value_markers_keep_a_column_numeric() {
    for marker in ["", "NA", "n/a", "#N/A", "NaN", "NULL", "None", "?", "-", "."] {
        let table = parse_csv(&format!("x,y\n{marker},1\n2.5,3\n"));
        assert!(matches!(&table.columns()[0], Cells::Numbers(x) if x[0].is_nan() && x[1] == 2.5), "{marker}");
    }
}

#[test]
fn only_a_last_row_of_totals_is_skipped() {
    let table = parse_csv("town,n\nUlm,1\nPau,2\nGrand Total:,3\n");
    assert_eq!((table.rows(), table.notes()), (2, &["skipped the totals on line 4".to_string()][..]));
    assert_eq!(parse_csv("cover,n\ntotal,1\npartial,2\ntotal,3\n").rows(), 3);
}

#[test]
fn one_column_beside_empty_ones_is_read() {
    assert_eq!(parse_csv("x,,\n1,,\n2,,\n").columns(), [Cells::Numbers(vec![1.0, 2.0])]);
}

#[test]
fn another_separator_is_named_as_the_cause_of_a_missing_column() {
    assert!(parse_csv("x:y\n1:2\n").position("y").unwrap_err().to_string().contains("tabs, pipes or spaces"));
}

#[test]
fn spaces_pipes_and_markers_inside_cells_are_text() {
    for (text, expected) in [
        ("city\nNew York\nSan Jose\nLos Angeles\n", "New York"),
        ("time,x\n2024-01-31 12:00,1\n2024-02-01 13:00,2\n", "2024-01-31 12:00"),
        ("Item 1,5\nItem 2,6\nItem 1,7\n", "Item 1"),
        ("Item 1\t5\nItem 2\t6\n", "Item 1"),
        ("a|b,5\nc|d,6\n", "a|b"),
        ("pixels,x\n1 2 3,5\n4 5 6,6\n", "1 2 3"),
        ("color,x\n#ff0000,1\n#00ff00,2\n", "#ff0000"),
        ("#\tx\n#a\t1\n#b\t2\n", "#a"),
        ("decade,x\n'90s,1\n'80s,2\n", "'90s"),
        ("name,x\n'Smith, J',1\n'Doe, J',2\n", "Smith, J"),
        ("\"ford torino\"\t17.0   8\n\"amc rebel sst\"\t16.0   6\n", "ford torino"),
    ] {
        assert_eq!(parse_csv(text).columns()[0].texts().get(0), Some(expected), "{text:?}");
    }
    assert_eq!(parse_csv("% change,x\n1,2\n").names(), ["% change", "x"]);
    assert_eq!(parse_csv("# of rooms,x\n1,2\n").names(), ["# of rooms", "x"]);
}

#[test]
fn two_spaces_enclose_a_missing_value_unless_the_columns_are_aligned() {
    assert!(parse_csv("a b c\n1 2 3\n4  6\n").columns()[1].is_missing(1));
    assert!(read_error("a  b  c\n1  2  3\n1  2  3\n4  6\n").starts_with("line 4: it has 2 cells"));
}

#[test]
fn a_first_row_with_an_invalid_number_is_not_units() {
    for text in ["x,y,kind\noops,1,a\n2,3,b\n", "x,y,kind\nlost,lost,a\n2,3,a\n", "x,name\nabout 5,a\n2,b\n"]
    {
        assert!(parse_csv(text).numbers(0).unwrap_err().to_string().starts_with("line 2"), "{text:?}");
    }
    assert_eq!(parse_csv("x,y\nm,s\n1,2\n").notes(), ["skipped the units on line 2"]);
}

#[test]
fn thousands_separators_are_removed() {
    for cells in [
        ["1,234,567.5", "-1,000", "12"],
        ["12,34,567.5", "-1,000", "12"],
        ["1.234.567,5", "-1.000", "12"],
        ["1 234 567,5", "−1\u{202f}000", "12"],
        ["1'234'567.5", "-1’000", "12"],
    ] {
        let rows = String::from_iter(cells.map(|text| format!("\"{text}\",a\n")));
        let expected = Cells::Numbers(vec![1_234_567.5, -1000.0, 12.0]);
        assert_eq!(parse_csv(&format!("x,y\n{rows}")).columns()[0], expected, "{cells:?}");
    }
    for invalid in ["1,23,4", "1234,567.5", "0,123.5", "1,234 567.5"] {
        assert!(parse_csv(&format!("x;y\n1.5;1\n{invalid};2\n")).numbers(0).is_err(), "{invalid}");
    }
}

#[test]
fn none_is_a_category_in_a_text_column() {
    let table = parse_csv("pain,n\nNone,1\nmild,2\nNA,3\n");
    assert_eq!(table.columns()[0], Cells::Text([Some("None"), Some("mild"), None].into_iter().collect()));
}

#[test]
fn ambiguous_decimal_mark_is_inferred_from_other_columns_or_rejected() {
    assert_eq!(parse_csv("a;b\n1,234;1\n").columns()[0], Cells::Numbers(vec![1.234]));
    assert_eq!(parse_csv("a\tb\n1,234\t0,5\n").columns()[0], Cells::Numbers(vec![1.234]));
    assert_eq!(parse_csv("a;b\n1.234;1\n").columns()[0], Cells::Numbers(vec![1.234]));
    for text in ["a,b\n\"1,234\",1\n", "a;b\n1.234;0,5\n", "a;b\n1,234;0.5\n"] {
        assert_eq!(parse_csv(text).columns()[0], Cells::Numbers(vec![1234.0]), "{text:?}");
        assert!(parse_csv(text).notes()[0].ends_with("in column \"a\" as 1234"));
    }
    for text in ["a\tb\n1,234\t1\n", "a;b\n1.234;5,678\n", "a;b;c\n1,234;0.5;0,5\n", "a,b\n1.234,\"0,5\"\n"] {
        let message = read_error(text);
        assert!(message.starts_with("line 2, column \"a\"") && message.contains("thousands"), "{message}");
    }
}

#[test]
fn header_is_inferred_from_the_types_of_the_first_row() {
    for text in
        ["5.1,3.5,1.4,0.2,a\n4.9,3,1.3,0.2,b\n", "5,1;3;a\n4,9;3;b\n", "Flowers\n1,0,7\n0,1,9\n", "3\n4\n"]
    {
        let table = parse_csv(text);
        assert!(table.rows() == 2 && !table.is_named(), "{text:?}");
        assert!(table.notes().last().unwrap().starts_with("found no header"));
    }
    for (text, names) in [
        (",0,1\n0,5,6\n", ["Unnamed: 0", "0", "1"]),
        ("0,1,2\n0.3,-1.2,0.8\n-0.5,0.4,1.7\n", ["0", "1", "2"]),
        ("2019,2020,2021\n3,4,5\n4,4,4\n", ["2019", "2020", "2021"]),
        ("age,sex,1\n30,1,2\n", ["age", "sex", "1"]),
        ("\"x\",\"y\"\n\"1\",3,4\n\"2\",5,6\n", ["Unnamed: 0", "x", "y"]),
        ("x\ty\nFiat\t3\t4\nSaab\t5\t6\n", ["Unnamed: 0", "x", "y"]),
        (",Unnamed: 0,x\n0,0,4\n", ["Unnamed: 0.1", "Unnamed: 0", "x"]),
        ("# x,y,z\n1,2,3\n", ["x", "y", "z"]),
    ] {
        assert_eq!(parse(text.as_bytes(), Header::Auto).map(|table| table.names().to_vec()).unwrap(), names);
    }
}

#[test]
fn ambiguous_header_is_rejected() {
    for text in ["0,1\n1,0\n1,1\n", "name,2020\nx,5\ny,6\n", "a,x\nb,x\na,y\n", "oops,3.5,1.4\n4.9,3,1.3\n"] {
        assert!(
            read_error(text).starts_with("line 1: ") && read_error(text).contains("--header no"),
            "{text:?}"
        );
        let [with, without] =
            [Header::Present, Header::Absent].map(|header| parse(text.as_bytes(), header).unwrap());
        assert_eq!(with.rows() + 1, without.rows());
    }
}

#[test]
fn column_lookup_ignores_case_and_suggests_similar_names() {
    let table = parse_csv("Gro\u{308}sse,种类\n1,a\n");
    assert_eq!((table.position("GRÖSSE").unwrap(), table.position("种类").unwrap()), (0, 1));
    assert!(parse_csv(CLEAN).position("widht").unwrap_err().to_string().ends_with("did you mean \"width\"?"));
}

#[test]
fn malformed_files_are_rejected_with_the_line() {
    assert!(read_error("a,b\r\n1,2\r\n\r\n3\r\n").starts_with("line 4: it has 1 cells"));
    assert!(read_error("a,b\n1,2\n3,4,5\n").starts_with("line 3: it has 3 cells"));
    assert!(read_error("a,b\n1,\"x\n2,y\n3,z\n").starts_with("line 2: a quote"));
    assert!(read_error("a b\n1 w\n1 w\n1 \"x\n2\ty\n").starts_with("line 4: a quote"));
    assert!(read_error(b"a,b\n1,caf\xe9\n").starts_with("line 2: this is not UTF-8"));
    assert!(read_error("a,a\n1,2\n").contains("\"a\" twice"));
    assert!(read_error("\n \n").contains("empty"));
}
