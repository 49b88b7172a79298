"""The sweep covers every public feature, its jobs run, and it detects mismatched results."""

import pkgutil
import re
import subprocess
import sys
from importlib import import_module

import jax
import numpy as np
import pytest
import torch

import ketlearn as kl
from benchmarks import circuits, compare, report, sweep
from benchmarks.peers import ketlearn_runner, lightning
from benchmarks.registry import (
    JOBS,
    KETLEARN,
    Implementation,
    Measurement,
    make_baseline_rule,
    make_peer_rule,
)
from benchmarks.translate import translate
from benchmarks.worker import as_implementation, flatten_result, measure
from tests.support.paths import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read memory usage from /proc")

sweep.load_jobs()


def list_public_names():
    modules = [
        module_info.name
        for module_info in pkgutil.iter_modules(kl.__path__)
        if not module_info.name.startswith("_")
    ]
    exports = {name: getattr(kl, name) for name in kl.__all__}
    for module in modules:
        imported = import_module(f"ketlearn.{module}")
        exports |= {f"{module}.{name}": getattr(imported, name) for name in getattr(imported, "__all__", [])}
    errors = {
        name for name, item in exports.items() if isinstance(item, type) and issubclass(item, Exception)
    }
    usage = subprocess.check_output([sys.executable, "-m", "ketlearn", "--help"], text=True)
    commands = re.findall(r"^  (\w+)  ", usage.partition("Commands:")[2], re.MULTILINE)
    return {name for name in exports if callable(exports[name])} - errors | {
        f"command.{name}" for name in commands if name != "help"
    }


def test_every_public_name_is_benchmarked_or_exempted():
    timed = {name for job in JOBS.values() for name in job.covers}
    methods = {name for name in timed if name.startswith("Circuit.")}
    untimed = set(" ".join(sweep.UNTIMED.values()).split())
    assert timed - methods | untimed == list_public_names()
    assert not timed & untimed
    assert all(hasattr(kl.Circuit, name.partition(".")[2]) for name in methods)


@pytest.fixture
def isolated_process_state(tmp_path, monkeypatch):
    """Run a job in an empty directory, and restore the process-wide precision settings that it changes."""
    monkeypatch.chdir(tmp_path)
    dtype, x64_enabled = torch.get_default_dtype(), jax.config.jax_enable_x64
    yield
    torch.set_default_dtype(dtype)
    jax.config.update("jax_enable_x64", x64_enabled)


@pytest.mark.usefixtures("isolated_process_state")
@pytest.mark.parametrize(
    "job", [job for job in JOBS.values() if job.interface != "Rust"], ids=lambda job: job.name
)
def test_ketlearn_implementation_runs(job):
    implementations = job.factory(job.smoke_size)
    assert len(implementations) > 1 or job.once
    step = as_implementation(implementations[KETLEARN]).prepare()
    result = step.result if isinstance(step, Measurement) else step()
    if job.rule.tolerance is None:
        return
    actual = result if isinstance(step, Measurement) else flatten_result(result)
    assert actual
    assert all(np.isfinite(array).all() and np.any(array) for array in actual)
    # Scaling by twice the tolerance must be detected, or the job's check against peers is vacuous.
    scaled = [np.multiply(array, 1 + 2 * job.rule.tolerance + 1e-12).tolist() for array in actual]
    assert not compare.results_agree(actual, scaled, job.rule)


@pytest.mark.usefixtures("isolated_process_state")
@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("exponentiate", "NumPy"),
        ("ground-state", "SciPy eigh"),
        ("hhl", "NumPy svd"),
        ("hopfield-steepest", "NumPy"),
        ("kmeans-predict", "scikit-learn"),
        ("open-walk", "NumPy"),
        ("pagerank", "NumPy"),
        ("ram-search", "NumPy"),
    ],
)
def test_ketlearn_result_matches_peer(name, peer):
    job = JOBS[name]
    actual, expected = (
        flatten_result(as_implementation(job.factory(job.smoke_size)[key]).prepare()())
        for key in (KETLEARN, peer)
    )
    assert compare.results_agree(actual, expected, job.rule)


@pytest.mark.parametrize(
    "native", [lightning.GATES, ["rx", "ry", "rz", "cx"]], ids=["lightning gates", "minimal gates"]
)
def test_peer_agrees_on_translated_circuit(native):
    circuit = circuits.make_random_circuit(4, 1)
    x, w = circuit.symbols()
    circuit.u(x[0] * w["weights"][0] ** 2, 1, 2, 0, adjoint=True).ry(w["weights"][1], 0, controls=[1, 2]).h(0)
    problem = circuits.make_problem(circuit, 3)
    expected, actual = (
        flatten_result(ketlearn_runner.make_training_step(problem)()),
        flatten_result(lightning.make_training_step(translate(problem, native))()),
    )
    assert compare.results_agree(expected, actual, problem)
    actual[1][0] += 1e-5
    assert not compare.results_agree(expected, actual, problem)
    actual[1][0] = np.nan
    assert not compare.results_agree(expected, actual, problem)


def test_peak_memory_excludes_earlier_allocations():
    allocated = np.ones(2**23)
    actual = measure(Implementation(lambda: lambda: np.sum(allocated[: 2**22] + 1)), 0)
    assert 28 < actual.peak_bytes / 2**20 < 48


def test_report_lists_missed_targets_first():
    def make_row(name, rule, *ratios):
        measurements = [Measurement(seconds, 0, 0, []) for seconds in (1, 20)]
        timings = [
            report.Timing(1, measurement, "peer", ratio * measurement.seconds)
            for measurement, ratio in zip(measurements, ratios, strict=True)
        ]
        return report.Row(JOBS["grover"]._replace(name=name, rule=rule), timings)

    rows = [
        make_row("met", make_peer_rule(), 3, 2),
        make_row("untargeted", make_baseline_rule("a scan"), 9, 9),
        make_row("missed", make_peer_rule(target=5), 9, 4),
    ]
    lines = report.format_markdown(rows).splitlines()[8:]
    assert [line.split()[1] for line in lines] == ["missed", "untargeted", "met"]
    assert lines[0].endswith("| peer | 9 s / 80 s | 9.0 / 4.0 | 5 | NO | 0 / 0 | 20 of 10 ! |")
    assert "| peer (a scan) |" in lines[1]


def test_cli_reports_job(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "--installed", "--quick", "--alone", "train-deep"]
    subprocess.run([*command, "--markdown", tmp_path / "table"], cwd=ROOT, check=True)
    assert "| train-deep | Python | 7 layers, 11 qubits, 1 row |" in (tmp_path / "table").read_text()
