"""Edge lists in files and in data frames, against NetworkX."""

import gzip
import json

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from ketlearn.graph import pagerank
from tests.support.cli import get_output, run_command

GRAPH = nx.gnm_random_graph(9, 24, seed=0, directed=True)
WEIGHTS = np.arange(24) % 5 + 1
nx.set_edge_attributes(GRAPH, dict(zip(GRAPH.edges, WEIGHTS.tolist(), strict=True)), "weight")
EDGES = pd.DataFrame(list(GRAPH.edges), columns=["source", "target"])
UNIX_TIMES = 1_100_000_000 + WEIGHTS * 100_000_000


def get_expected_ranks(weight):
    return pytest.approx(nx.pagerank(GRAPH, weight=weight, tol=1e-14, max_iter=999), abs=1e-10)


def rank_file(path, *options):
    nodes = json.loads(get_output("pagerank", path, "--json", *options))["nodes"]
    return {int(row["node"]): row["classical"] for row in nodes}


@pytest.mark.parametrize(
    ("name", "values", "weight"),
    [
        ("timestamp", UNIX_TIMES, None),
        ("timestamp", WEIGHTS, None),
        ("created_at", WEIGHTS, None),
        ("EdgeId", np.arange(24), None),
        ("zeit", UNIX_TIMES * 1000, None),
        ("jahr", 2000 + WEIGHTS, None),
        ("datum", pd.date_range("2024-01-01", periods=24), None),
        ("interaction", ["binds", "inhibits"] * 12, None),
        ("count", WEIGHTS, "weight"),
        ("trips_per_day", WEIGHTS, "weight"),
        ("Weight", WEIGHTS * 400_000_000, "weight"),
    ],
)
def test_third_column_is_weight_unless_timestamps_or_labels(name, values, weight, tmp_path):
    frame = EDGES.assign(**{name: values})
    frame.to_csv(tmp_path / "edges", index=False)
    assert rank_file(tmp_path / "edges") == get_expected_ranks(weight)
    assert pagerank(frame).classical == get_expected_ranks(weight)
    assert pagerank(pl.from_pandas(frame)).classical == get_expected_ranks(weight)


def test_weight_column_is_selectable_and_default_is_reported(tmp_path):
    frame, path = EDGES.assign(time=WEIGHTS), tmp_path / "edges"
    frame.to_csv(path, index=False)
    assert 'not read as weights: "time"' in run_command("pagerank", path).stderr
    assert rank_file(path, "--weight", "time") == get_expected_ranks("weight")
    assert pagerank(frame, weight="time").classical == get_expected_ranks("weight")
    assert 'one of the columns "source"' in run_command("pagerank", path, "--weight=count").stderr
    EDGES.assign(weight=WEIGHTS).to_csv(path, index=False)
    assert rank_file(path, "--unweighted") == get_expected_ranks(None)


@pytest.mark.parametrize(
    ("preamble", "template", "weight"),
    [
        ("# Directed graph\n# Nodes: 9 Edges: 24\n# FromNodeId\tToNodeId\n", "{0}\t{1}\n", None),
        ("# a graph\n\n", "{0} {1}\n# another edge\n", None),
        ("#comment, with a comma\nfrom to\n", "  {0}   {1}\r\n", None),
        ("# edges over time\n", "{0} {1} {2}\n", "weight"),
        ("# dst src step\n", "{1} {0} {2}\n", None),
        ("", "{0} {1} {3}\n", None),
        ("", "{0},{1},2024-01-0{2}\n", None),
        ("% asym posweighted\n% 24 9 9\n", "{0} {1} {2} {3}\n", "weight"),
        ("", "{0}|{1}|{2}\n", "weight"),
        ("Nodes,,Values\nsource,target,weight\n,,kg\n", "{0},{1},{2}\n", "weight"),
        ("", "'{0}','{1}'\n", None),
        ("", "{0} {1} {{}}\n", None),
        ("", "{0} {1} {{'color': 'red', 'weight': {2}}}\n", "weight"),
    ],
)
def test_text_dialects_give_expected_ranks(preamble, template, weight, tmp_path):
    rows = EDGES.assign(weight=WEIGHTS, time=UNIX_TIMES).itertuples(index=False)
    (tmp_path / "edges").write_bytes((preamble + "".join(template.format(*row) for row in rows)).encode())
    assert rank_file(tmp_path / "edges") == get_expected_ranks(weight)


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, file: frame.to_parquet(file),
        lambda frame, file: frame.to_excel(file, engine="openpyxl"),
        lambda frame, file: np.save(file, frame.to_numpy(np.float16)),
        lambda frame, file: file.write(gzip.compress(frame.to_csv().encode("utf-16"))),
        lambda _, file: nx.write_edgelist(GRAPH, file),
    ],
    ids=["parquet", "xlsx", "npy", "gzip", "networkx"],
)
def test_other_formats_give_ranks_of_graph(write, tmp_path):
    with (tmp_path / "edges").open("wb") as file:
        write(EDGES.assign(weight=WEIGHTS), file)
    assert rank_file(tmp_path / "edges") == get_expected_ranks("weight")


def test_total_rows_are_skipped_and_unicode_is_normalized():
    expected_text = "from,to,count\na,é,1\né,b,2\nb,a,3\n"
    expected = get_output("pagerank", "-", input=expected_text)
    assert (
        get_output("pagerank", "-", input=expected_text.replace("\né", "\ne\u0301") + "Total,,6\n")
        == expected
    )
    assert "Total" in get_output("pagerank", "-", input=expected_text + "Total,a,6\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to,count\na,b,1\nb,c,oops\n", 'line 3, column "count": "oops" is not a number'),
        ("from,to,count\na,b,1\nb,,2\n", "line 3: the edge from"),
        ("1 2 3 4\n2 3 4 5\n", "4 column(s)"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "Matrix Market"),
    ],
)
def test_invalid_edge_list_is_rejected(text, message):
    result = run_command("pagerank", "-", input=text)
    assert result.returncode == 1
    assert message in result.stderr
