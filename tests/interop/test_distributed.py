"""Work on a Dask cluster and under DistributedDataParallel, with real processes on this machine."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from distributed import Client, WorkerPlugin
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score

import ketlearn as kl
from ketlearn import templates
from ketlearn.dask import DaskBackend
from ketlearn.kernel import FidelityKernel, ProjectedKernel, QuantumSVC
from ketlearn.torch import QuantumLayer
from ketlearn.variational import VariationalClassifier

X, Y = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def client():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


def schedule_worker_crash(client, marker, crash_threshold):
    """Terminate one worker abruptly once it has finished ``crash_threshold`` tasks."""

    class CrashPlugin(WorkerPlugin):
        finished = 0

        def transition(self, key, start, finish, **_):
            self.finished += (start, finish) == ("executing", "memory")
            if self.finished == crash_threshold:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    client.wait_for_workers(2)
    client.register_plugin(CrashPlugin(), name="crash")


def run_grid_search():
    grid = {"n_layers": [1, 2], "learning_rate": [0.03, 0.1]}
    grid_search = GridSearchCV(VariationalClassifier(max_iter=5, random_state=0), grid, cv=3, n_jobs=-1).fit(
        X, Y
    )
    return grid_search.cv_results_["mean_test_score"]


JOBS = {
    "search": run_grid_search,
    "cross-validation": lambda: cross_val_score(QuantumSVC(random_state=0), X, Y, cv=10, n_jobs=-1),
    "blocks": lambda: FidelityKernel("zz").in_blocks(X, block_size=40),
}


@pytest.mark.parametrize("name", JOBS)
def test_cluster_matches_local_result_after_worker_crash(client, name, tmp_path):
    with parallel_config(backend="sequential"):
        expected = JOBS[name]()
    for backend in "dask", DaskBackend():
        with parallel_config(backend=backend):
            assert_array_equal(JOBS[name](), expected)
    schedule_worker_crash(client, tmp_path / "crashed", crash_threshold=2)
    with parallel_config(backend=DaskBackend(scatter=[X, Y])):
        assert_array_equal(JOBS[name](), expected)
    assert (tmp_path / "crashed").exists()


@pytest.mark.parametrize(
    "kernel", [FidelityKernel("iqp"), ProjectedKernel("zz"), FidelityKernel(shots=50, seed=1)]
)
def test_blockwise_kernel_matches_direct_call(kernel):
    assert_allclose(kernel.in_blocks(X[:50], block_size=16, n_jobs=1), kernel(X[:50]), atol=1e-12)
    assert_allclose(kernel.in_blocks(X[:9], X[9:], block_size=64, n_jobs=1), kernel(X[:9], X[9:]), atol=1e-12)


@pytest.mark.parametrize("backend", ["multiprocessing", "loky", "threading", "sequential"])
def test_blocks_run_on_every_joblib_back_end(backend):
    kernel = FidelityKernel("zz")
    with parallel_config(backend=backend):
        assert_allclose(kernel.in_blocks(X[:20], block_size=8, n_jobs=2), kernel(X[:20]), atol=1e-12)


def compute_gradients(rows, wrap=lambda model: model):
    torch.manual_seed(0)
    circuit = kl.Circuit(3)
    templates.strongly_entangling(templates.angle_encoding(circuit, circuit.inputs(3)), n_layers=2)
    model = torch.nn.Sequential(torch.nn.Linear(4, 3), QuantumLayer(circuit.compile([kl.Z(0)]))).double()
    wrapped = wrap(model)
    (wrapped(torch.tensor(X[rows]))[:, 0] - torch.tensor(Y[rows])).square().mean().backward()
    return torch.cat([parameter.grad.ravel() for parameter in model.parameters()]).numpy()


def test_two_process_gradient_matches_single_process(tmp_path):
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [
        subprocess.Popen([sys.executable, __file__, rank, tmp_path], env=os.environ | loopback)
        for rank in "01"
    ]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    for rank in "01":
        assert_allclose(
            np.load(tmp_path / f"{rank}.npy"), compute_gradients(slice(None)), rtol=1e-12, atol=1e-15
        )


if __name__ == "__main__":
    rank, directory = int(sys.argv[1]), sys.argv[2]
    torch.distributed.init_process_group("gloo", f"file://{directory}/store", rank=rank, world_size=2)
    np.save(
        f"{directory}/{rank}",
        compute_gradients(slice(rank, None, 2), torch.nn.parallel.DistributedDataParallel),
    )
    torch.distributed.destroy_process_group()
