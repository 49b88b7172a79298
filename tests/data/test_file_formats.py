"""A table in any supported format gives the result of the clean CSV file."""

import csv
import datetime as dt
import gzip
import json
import subprocess
import sys
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ketlearn as kl
from ketlearn.variational import VariationalClassifier
from tests.support.cli import get_output, run_command
from tests.support.paths import IRIS_PATH

IRIS = pd.read_csv(IRIS_PATH).iloc[::3].reset_index(drop=True)
TABLE = IRIS.assign(
    sepal_width=IRIS["sepal_width"].mask(IRIS.index % 7 == 3),
    income=np.arange(50) % 11 * 123_456.5 - 2000,
    city=np.resize(["São Paulo", "Ulm", "Washington, DC"], 50),
)
FAST_COMPARISON = {"budget": 1, "n_folds": 2, "n_qubits": 2}


def write_csv(path, table=TABLE, **options):
    table.to_csv(path, **{"index": False} | options)


def write_aligned(path):
    table = TABLE.assign(city='"' + TABLE["city"] + '"')
    path.write_text(table.to_string(index=False, na_rep="NA"), "utf-8")


def write_units(path):
    header, rows = TABLE.to_csv(index=False, lineterminator="\n").split("\n", 1)
    path.write_text(f"{header}\ncm,cm,cm,cm,,EUR,-\n{rows}", "utf-8")


def write_arff(path):
    types = dict.fromkeys(TABLE, "NUMERIC") | {"species": "{setosa,versicolor,virginica}", "city": "string"}
    attributes = "".join(f"@ATTRIBUTE '{name}' {attribute_type}\n" for name, attribute_type in types.items())
    rows = TABLE.to_csv(index=False, header=False, na_rep="?", quotechar="'", quoting=csv.QUOTE_NONNUMERIC)
    path.write_text(f"% Iris, extended\n@RELATION iris\n\n{attributes}\n@DATA\n{rows}", "utf-8")


def write_workbook(path):
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
        writer.book.create_sheet("Cover").append(["Author", "R. Fisher"])
        TABLE.to_excel(writer, sheet_name="Data", index=False, startrow=3, startcol=2)
        writer.sheets["Data"]["A1"] = "Measurements of 2024"
        TABLE.head(2).to_excel(writer, sheet_name="Other")


WRITERS = {
    "spaces": lambda path: write_csv(path, sep=" "),
    "aligned": write_aligned,
    "pipes": lambda path: write_csv(path, sep="|"),
    "single quotes": lambda path: write_csv(path, quotechar="'", quoting=csv.QUOTE_ALL),
    "thousands": lambda path: write_csv(path, TABLE.assign(income=TABLE["income"].map("{:,}".format))),
    "units": write_units,
    "gzip": lambda path: write_csv(path, compression="gzip"),
    "utf-16": lambda path: write_csv(path, encoding="utf-16", sep="\t"),
    "utf-16 big-endian": lambda path: path.write_bytes(
        f"\ufeff{TABLE.to_csv(index=False)}".encode("utf-16-be")
    ),
    "arff": write_arff,
    "xlsx": write_workbook,
    "parquet with an index": lambda path: TABLE.set_index(np.arange(50) * 7 % 50).to_parquet(path),
    "parquet from polars": lambda path: pl.from_pandas(TABLE).write_parquet(path),
    "parquet float32": lambda path: TABLE.astype({"sepal_length": "float32"}).to_parquet(path),
    "parquet gzip": lambda path: TABLE.to_parquet(path, compression="gzip", row_group_size=7),
    "parquet lz4": lambda path: TABLE.to_parquet(path, compression="lz4"),
}


def fit_model(path):
    model = path.with_name("model")
    get_output("fit", path, "--target=species", "--test-size=0", "--max-iter=2", "--output", model)
    return model.read_bytes()


@pytest.fixture(scope="module")
def clean_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "table.csv"
    write_csv(path)
    fit_model(path)
    return path


@pytest.mark.parametrize("format_name", WRITERS)
def test_every_format_gives_model_of_clean_file(format_name, clean_path, tmp_path):
    WRITERS[format_name](tmp_path / "table")
    assert fit_model(tmp_path / "table") == clean_path.with_name("model").read_bytes()


@pytest.mark.parametrize("format_name", ["aligned", "gzip", "xlsx", "parquet from polars"])
def test_every_command_reads_format(format_name, clean_path, tmp_path):
    WRITERS[format_name](tmp_path / "table")
    model = clean_path.with_name("model")
    for command in (["predict", model, "--probabilities"], ["cluster", "-k3"], ["export", model, "--data"]):
        assert get_output(*command, tmp_path / "table") == get_output(*command, clean_path)
    with (tmp_path / "table").open("rb") as file:
        assert get_output("predict", model, "-", stdin=file) == get_output("predict", model, clean_path)


def get_scores(*arguments, **options):
    return [model["score"] for model in kl.compare(*arguments, **FAST_COMPARISON, **options).models]


def test_compare_reads_paths_and_frames_of_any_library(clean_path, tmp_path):
    WRITERS["parquet gzip"](tmp_path / "table")
    frame, expected = pl.from_pandas(TABLE), get_scores(clean_path, "species", ignore="income")
    for data in (tmp_path / "table", frame, frame.cast({"city": pl.Categorical}), pa.table(TABLE)):
        assert get_scores(data, "species", ignore="income") == expected
    assert get_scores(frame.drop("species"), frame["species"], ignore="income") == expected
    with pytest.raises(kl.InvalidArgumentError, match="got a lazy LazyFrame"):
        kl.compare(frame.lazy(), "species")


@pytest.mark.filterwarnings("ignore:.*dropped")
def test_polars_and_pandas_frames_give_identical_models(tmp_path):
    X = TABLE.drop(columns="species").assign(
        grade=pd.Categorical(np.resize(["1", "2", "3"], 50)),
        flag=TABLE.index % 2 == 0,
        date=pd.date_range("2024-01-01", periods=50, freq="7h"),
    )
    for name, frame in [("pandas", X), ("polars", pl.from_pandas(X))]:
        VariationalClassifier(max_iter=2, random_state=0).fit(frame, TABLE["species"]).save(tmp_path / name)
    assert (tmp_path / "polars").read_bytes() == (tmp_path / "pandas").read_bytes()


@pytest.mark.parametrize(
    "options",
    [{}, {"fmt": "%9.4f"}, {"header": "a b c", "footer": "end"}, {"header": "a,b,c"}, {"delimiter": " \t"}],
    ids=str,
)
def test_savetxt_and_float16_inputs_match_csv(options, tmp_path):
    rows = np.random.default_rng(0).integers(-800, 800, size=(30, 3)) / 16
    np.savetxt(tmp_path / "clean", rows, delimiter=",")
    np.savetxt(tmp_path / "spaces", rows, **options)
    np.save(tmp_path / "half.npy", rows.astype(np.float16))
    outputs = [get_output("cluster", tmp_path / name, "-k3") for name in ("clean", "spaces", "half.npy")]
    assert outputs == outputs[:1] * 3


def test_ohno_dataset_is_readable(external_data_directory, tmp_path):
    path = external_data_directory / "ohno/data-x.txt"
    np.save(tmp_path / "points.npy", np.loadtxt(path))
    assert get_output("cluster", path, "-k3") == get_output("cluster", tmp_path / "points.npy", "-k3")


def read_first_cell(path):
    """Return a cell's text, as the name of the node that it becomes in an edge list."""
    (name,) = {row["node"] for row in json.loads(get_output("pagerank", path, "--json"))["nodes"]} - {"x"}
    return name


TIMESTAMP = dt.datetime(2024, 2, 29, 13, 45, 7, 250_000)
TEMPORAL_CASES = [
    (TIMESTAMP, "2024-02-29T13:45:07.25"),
    (TIMESTAMP.date(), "2024-02-29"),
    (TIMESTAMP.time(), "13:45:07.25"),
    (dt.timedelta(days=1, minutes=90), "PT25H30M"),
]


@pytest.mark.parametrize(("value", "expected"), [*TEMPORAL_CASES, (True, "True"), ('a "b", c', 'a "b", c')])
def test_workbook_dates_are_iso_8601(value, expected, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["source", "target"])
    workbook.active.append([value, "x"])
    workbook.save(tmp_path / "edges.xlsx")
    assert read_first_cell(tmp_path / "edges.xlsx") == expected


@pytest.mark.parametrize(
    ("value", "arrow_type", "expected"),
    [
        *((value, None, expected) for value, expected in TEMPORAL_CASES),
        (TIMESTAMP, pa.timestamp("ns"), "2024-02-29T13:45:07.25"),
        (TIMESTAMP, pa.timestamp("ms", "UTC"), "2024-02-29T13:45:07.25"),
        (TIMESTAMP.time(), pa.time32("ms"), "13:45:07.25"),
        (TIMESTAMP.time(), pa.time64("ns"), "13:45:07.25"),
        (dt.timedelta(seconds=-90), pa.duration("s"), "-PT1M30S"),
        (Decimal("-0.05"), None, "-0.05"),
        (2**64 - 1, pa.uint64(), "18446744073709551615"),
    ],
)
def test_parquet_logical_types_are_preserved(value, arrow_type, expected, tmp_path):
    table = pa.table({"source": pa.array([value], arrow_type), "nested": [[1, 2]], "target": ["x"]})
    pq.write_table(table, tmp_path / "edges")
    assert read_first_cell(tmp_path / "edges") == expected


@pytest.mark.parametrize("format_name", ["gzip", "xlsx", "parquet from polars"])
def test_truncated_file_is_rejected(format_name, tmp_path):
    WRITERS[format_name](path := tmp_path / "table")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(kl.DataError, match="damaged"):
        kl.compare(path, "species")


def test_zip_archive_error_suggests_extraction(tmp_path):
    write_csv(tmp_path / "table.zip")
    with pytest.raises(kl.DataError, match="extract the table"):
        kl.compare(tmp_path / "table.zip", "species")


def write_large_gzip(path, mebibytes):
    path.write_bytes(gzip.compress(b"0,1\n" * 2**18) * mebibytes)


def write_large_workbook(path, mebibytes):
    openpyxl.Workbook().save(path)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w", force_zip64=True) as entry,
    ):
        entry.writelines([b" " * 2**20] * mebibytes)


def write_large_parquet(path, mebibytes):
    table = pa.table({"x": np.zeros(2**20, np.int8)})
    pq.write_table(pa.concat_tables([table] * (mebibytes // 8)), path)


def write_large_dictionary(path, mebibytes):
    column = pa.DictionaryArray.from_arrays(np.zeros(mebibytes, np.int32), ["a" * 2**20])
    pq.write_table(pa.table({"x": column}), path, write_statistics=False)


def run_under_memory_cap(*arguments):
    import resource

    return run_command(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("write", [write_large_gzip, write_large_workbook, write_large_parquet])
@pytest.mark.parametrize(
    ("mebibytes", "message"), [(2056, "expands to more than 2.0 GiB"), (400, "available")]
)
def test_decompression_beyond_size_limit_is_rejected(write, mebibytes, message, tmp_path):
    write(tmp_path / "table", mebibytes)
    result = run_under_memory_cap("cluster", tmp_path / "table", "-k2")
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_parquet_dictionary_beyond_size_limit_is_rejected(tmp_path):
    write_large_dictionary(tmp_path / "table", 4096)
    result = run_under_memory_cap("cluster", tmp_path / "table", "-k2")
    assert result.returncode == 1
    assert "expands to" in result.stderr


def test_sparse_workbook_is_not_densified(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet["A1"], sheet["XFD1"], sheet["A1048576"], sheet["XFD1048576"] = "source", "target", "a", "x"
    workbook.save(tmp_path / "edges.xlsx")
    assert read_first_cell(tmp_path / "edges.xlsx") == "a"


@pytest.mark.skipif(sys.platform != "linux", reason="it counts the entries of /proc/self/task")
@pytest.mark.parametrize("command", [["cluster", "-k2"], ["fit", "-ty", "--max-iter=1", "--no-baseline"]])
def test_thread_limit_applies_to_file_reading(command, tmp_path):
    (tmp_path / "table").write_text("a,b,y\n" + f"0.{'1' * 99},2,0\n1.5,3,1\n" * 50_000)
    # The pool's threads outlive the command.
    code = (
        "import os, ketlearn.__main__ as m; assert m.main() == 0; print(len(os.listdir('/proc/self/task')))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code, *command, tmp_path / "table", "--threads=1"]
    )
    assert output.split()[-1] == b"1"
