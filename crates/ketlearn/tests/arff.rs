//! ARFF gives its attribute names, their declared types and the data.

use ketlearn::Table;
use ketlearn::data::table::Cells;
use ketlearn::data::table::csv::Header;

const PREAMBLE: &str = "% A comment, with 'a quote\n@Relation 'a b'\n\n@attribute 'leaf width'\tREAL\n\
                        @attribute grade{ 3, 2 ,'it\\'s, 1'} % trailing\n@ATTRIBUTE note string\n@data\n";

fn parse(text: &str) -> ketlearn::Result<Table> {
    Table::parse(text.as_bytes(), Header::Auto)
}

#[test]
fn dense_and_sparse_rows_give_the_same_table() {
    let expected = [
        Cells::Numbers(vec![1.234, 0.0, -2.0]),
        Cells::Categories([Some("it's, 1"), Some("3"), None].into_iter().collect()),
        Cells::Text([Some("a b"), Some("c"), None].into_iter().collect()),
    ];
    for rows in [
        "1.234,'it\\'s, 1',\"a b\"\n% between rows\n0, 3, c\n-2\t?\t?\n",
        "{0 1.234, 1 \"it's, 1\", 2 'a b'}\n{2 c}\r\n{0 -2,1 ?}",
    ] {
        let table = parse(&format!("{PREAMBLE}{rows}")).unwrap();
        assert_eq!(table.names(), ["leaf width", "grade", "note"]);
        assert_eq!(table.columns(), expected);
    }
}

#[test]
fn dates_become_iso_8601() {
    for (pattern, value, expected) in [
        ("", "2024-03-01T14:05:00", "2024-03-01T14:05:00"),
        ("\"yyyy-MM-dd'T'HH:mm\"", "2024-03-01T14:05", "2024-03-01T14:05:00"),
        ("'dd/MM/yy hh:mm a'", "'01/03/24 02:05 PM'", "2024-03-01T14:05:00"),
        ("yyyyMMdd", "20240301", "2024-03-01"),
        ("'d MMM yyyy'", "'1 Mar 2024'", "2024-03-01"),
        ("yyyyMM", "202403", "2024-03-01"),
    ] {
        let table = parse(&format!("@relation r\n@attribute day date {pattern}\n@data\n{value}\n")).unwrap();
        assert_eq!(table.columns()[0].texts().get(0), Some(expected));
    }
}

#[test]
fn an_invalid_file_is_rejected_with_its_line() {
    for (text, expected) in [
        (format!("{PREAMBLE}1,2\n"), "line 8: it has 2 values, but 3 attributes"),
        (format!("{PREAMBLE}1,2,'a\n"), "line 8: a quote"),
        (format!("{PREAMBLE}{{3 1}}\n"), "line 8: a sparse entry must be an index below 3"),
        (format!("{PREAMBLE}1,2,a,{{5}}\n"), "line 8: instance weights"),
        (PREAMBLE.replace("string", "relational"), "line 6: the type of \"note\""),
        (PREAMBLE.replace("@data", "1,2,a"), "line 7: expected `@attribute"),
        (PREAMBLE.into(), "the ARFF file: it has no rows"),
    ] {
        let message = parse(&text).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}
