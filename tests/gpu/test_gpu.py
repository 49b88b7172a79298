"""``device="cuda"`` matches the CPU through every interface, on a GPU or on the driver shim."""

import ctypes.util
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

import ketlearn as kl
from ketlearn import templates
from ketlearn.kernel import FidelityKernel, ProjectedKernel, QuantumSVC
from ketlearn.torch import QuantumLayer, _resident
from ketlearn.variational import VariationalClassifier
from tests.support.gpu_shim import USE_REAL_GPU, build_shim_library, make_shim_environment, needs_shim
from tests.support.paths import IRIS_PATH

pytestmark = pytest.mark.skipif(sys.platform != "linux" and not USE_REAL_GPU, reason="the shim needs Linux")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(12, 3))
y = X[:, 0] > 0
TENSOR_DEVICE = "cuda" if USE_REAL_GPU else "cpu"


@pytest.fixture(scope="module", autouse=True)
def _load_driver():
    with pytest.MonkeyPatch.context() as patch:
        if not USE_REAL_GPU:
            patch.setenv("XDG_CACHE_HOME", make_shim_environment()["XDG_CACHE_HOME"])
            ctypes.CDLL(build_shim_library())
        yield


@pytest.fixture
def read_log(tmp_path, monkeypatch):
    """Make the shim treat host tensors as GPU tensors. Return a function that reads and clears its log."""
    path = tmp_path / "log"
    if not USE_REAL_GPU:
        monkeypatch.setattr(_resident, "get_gpu_index", lambda _: 0)
        monkeypatch.setattr(_resident, "get_stream", lambda _: 77)
        monkeypatch.setenv("SHIM_LOG", str(path))

    def read():
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines

    return read


def make_circuit():
    circuit = kl.Circuit(3)
    templates.iqp_encoding(circuit, circuit.inputs(3))
    templates.strongly_entangling(circuit, n_layers=2)
    return circuit.ry(kl.tanh(circuit.weights(2, name="more")).sum(), 1)


def draw_weights(circuit):
    return {name: RNG.normal(size=shape) for name, shape in circuit.weight_shapes.items()}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
def test_unpickled_gpu_program_matches_cpu_values_and_gradients(dtype, tolerance):
    circuit, readout = make_circuit(), [kl.Z(0), kl.X(1) @ kl.Y(2)]
    W, cotangent = draw_weights(circuit), RNG.normal(size=(12, 2))
    gpu = pickle.loads(pickle.dumps(circuit.compile(readout, dtype=dtype, device="cuda")))
    (values, pullback), (expected, on_cpu) = gpu.vjp(X, W), circuit.compile(readout).vjp(X, W)
    assert (gpu.device, values.dtype) == ("cuda", dtype)
    np.testing.assert_allclose(values, expected, atol=tolerance)
    np.testing.assert_allclose(pullback(cotangent)[0], on_cpu(cotangent)[0], atol=10 * tolerance)
    np.testing.assert_allclose(
        pullback(cotangent)[1]["more"], on_cpu(cotangent)[1]["more"], atol=10 * tolerance
    )


@pytest.mark.parametrize("kernel_class", [FidelityKernel, ProjectedKernel])
@pytest.mark.parametrize("options", [{}, {"encoding": "angle"}, {"dtype": "float32"}])
def test_kernel_matches_cpu(kernel_class, options, read_log):
    cpu, gpu = kernel_class(**options), kernel_class(**options, device="cuda")
    np.testing.assert_allclose(gpu(X), cpu(X), atol=1e-5)
    np.testing.assert_allclose(gpu(X[:5], X), cpu(X[:5], X), atol=1e-5)
    assert USE_REAL_GPU or any(line.startswith("products") for line in read_log())


def test_estimators_match_cpu():
    for make_estimator in (
        lambda device: VariationalClassifier(max_iter=3, random_state=0, device=device),
        lambda device: QuantumSVC(
            FidelityKernel(device=device), n_qubits=3, bandwidth=1, tol=1e-10, random_state=0
        ),
    ):
        on_cpu, on_gpu = (make_estimator(device).fit(X, y).predict_proba(X) for device in ("cpu", "cuda"))
        np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-6)


def test_pennylane_device_matches_default_qubit():
    qml = pytest.importorskip("pennylane")

    def circuit(angle):
        qml.RX(angle, 0)
        qml.CRY(2 * angle, [0, 1])
        return qml.expval(qml.Z(1))

    devices = qml.device("default.qubit"), qml.device("ketlearn.qubit", device="cuda")
    expected, actual = (qml.grad(qml.QNode(circuit, device))(qml.numpy.array(0.4)) for device in devices)
    assert actual == pytest.approx(expected)


def compute_derivatives(layer, rows, *, second_order=False):
    rows = rows.clone().requires_grad_()
    loss = (layer(rows).abs() ** 3).sum()
    first = torch.autograd.grad(loss, [rows, *layer.parameters()], create_graph=second_order)
    return [loss, *(torch.autograd.grad(first[0].square().sum(), rows) if second_order else first)]


@pytest.mark.parametrize("readout", [[kl.Z(0), kl.X(2)], kl.Probabilities([2, 0]), kl.State()])
@pytest.mark.parametrize("second_order", [False, True])
def test_layer_runs_on_tensor_device_without_copies(readout, second_order, read_log):
    circuit = make_circuit()
    W, rows = draw_weights(circuit), torch.tensor(X.T.copy()).T.reshape(3, 4, 3)
    cpu, gpu = (QuantumLayer(circuit.compile(readout, device=device), W) for device in ("cpu", "cuda"))
    gpu, device_rows = gpu.to(TENSOR_DEVICE), rows.to(TENSOR_DEVICE)
    for actual, expected in zip(
        *(
            compute_derivatives(*pair, second_order=second_order)
            for pair in [(gpu, device_rows), (cpu, rows)]
        ),
        strict=True,
    ):
        assert actual.device.type == TENSOR_DEVICE
        torch.testing.assert_close(actual.cpu(), expected)
    read_log()
    compute_derivatives(gpu, device_rows)
    # Forward, backward and weight-reduction launches, all on PyTorch's stream, with no memory copy.
    assert USE_REAL_GPU or read_log() == ["run_double 77", "run_double 77", "sum_rows_double 77"]


def make_prepared_circuit(preparation, qubit_count):
    """Return a circuit with the given state preparation, and input rows for it."""
    circuit, rows = kl.Circuit(qubit_count), RNG.normal(size=(3, 5))
    if preparation == "amplitudes":
        x = circuit.inputs(5)
        circuit.encode_amplitudes(x[:3] * circuit.weights(3, name="scales"), [2, 0])
        circuit.encode_amplitudes(x[3:], [1])
    elif preparation == "basis":
        circuit.encode_basis([*circuit.inputs(2), 1], [2, 1, 0])
        rows = np.array([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0]])
    elif preparation == "matrix":
        circuit.linear_operator(
            *np.outer(circuit.inputs(5)[:4], circuit.weights(8, name="more")).reshape(2, 4, 4) / 4, [2, 0]
        )
    elif preparation == "unitary":
        circuit.trainable_unitary(circuit.inputs(5).repeat(3) * circuit.weights(15, name="more"), [2, 0])
    else:
        rows = RNG.normal(size=(3, 2 << qubit_count)).view(complex)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return templates.strongly_entangling(circuit, n_layers=1), torch.tensor(rows)


@pytest.mark.parametrize("preparation", ["amplitudes", "basis", "states", "unitary", "matrix"])
@pytest.mark.parametrize(("qubit_count", "noise"), [(3, 0), (3, 0.1), (12, 0), (6, 0.1)])
def test_state_preparation_makes_no_host_copies(preparation, qubit_count, noise, read_log):
    circuit, rows = make_prepared_circuit(preparation, qubit_count)
    if noise:
        circuit.depolarizing(noise, 1)
    W, readout = draw_weights(circuit), [kl.Z(0), kl.X(1) @ kl.Y(2)]
    cpu, gpu = (QuantumLayer(circuit.compile(readout, device=device), W) for device in ("cpu", "cuda"))
    gpu, device_rows = gpu.to(TENSOR_DEVICE), rows.to(TENSOR_DEVICE)
    torch.testing.assert_close(
        compute_derivatives(gpu, device_rows), compute_derivatives(cpu, rows), check_device=False
    )
    read_log()
    compute_derivatives(gpu, device_rows)
    assert USE_REAL_GPU or set(read_log()) == {"run_double 77", "sum_rows_double 77"}


@pytest.mark.parametrize(("preparation", "message"), [("basis", "0 or 1"), ("states", "a unit vector")])
def test_layer_rejects_invalid_bits_and_states(preparation, message, read_log):
    circuit, rows = make_prepared_circuit(preparation, 3)
    layer = QuantumLayer(circuit.compile([kl.Z(0)], device="cuda")).to(TENSOR_DEVICE)
    with pytest.raises(kl.InvalidArgumentError, match=message):
        layer(rows.to(TENSOR_DEVICE) / 2)


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, 0, np.nan], "row 1, column 2 of the inputs is NaN"),
        ([1, 0, 2], r"in row 1, the angle arccos\(x\[2\]\) is NaN"),
        ([0, 0, 0], "the amplitudes in row 1 must be"),
    ],
)
def test_layer_raises_same_error_as_cpu_for_invalid_rows(row, message, requires_grad, read_log):
    circuit = kl.Circuit(1)
    x = circuit.inputs(3)
    circuit.encode_amplitudes(x[:2]).ry(kl.arccos(x[2]), 0)
    rows = torch.tensor([[1.0, 1.0, 0.5], row], device=TENSOR_DEVICE, requires_grad=requires_grad)
    with pytest.raises(kl.InvalidArgumentError, match=message):
        QuantumLayer(circuit.compile([kl.Z(0)], device="cuda"))(rows)


@pytest.mark.skipif(not USE_REAL_GPU, reason="requires real CUDA streams")
def test_layer_is_ordered_on_non_default_stream():
    layer = QuantumLayer(make_circuit().compile([kl.Z(0)], device="cuda")).cuda()
    rows = torch.tensor(X, device="cuda")
    expected = layer(rows + 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        assert torch.equal(layer(rows + 1), expected)


def test_layer_rejects_wrong_weight_shape(read_log):
    layer = QuantumLayer(make_circuit().compile([kl.Z(0)], device="cuda")).to(TENSOR_DEVICE)
    layer.more = torch.nn.Parameter(torch.zeros(1, device=TENSOR_DEVICE))
    with pytest.raises(kl.ShapeError, match="more"):
        layer(torch.tensor(X, device=TENSOR_DEVICE))


def run_python(*arguments, variables):
    return subprocess.run(
        [sys.executable, *arguments], env=variables, capture_output=True, text=True, check=False
    )


def test_cli_matches_cpu(tmp_path):
    variables = os.environ if USE_REAL_GPU else make_shim_environment(SHIM_LOG=str(tmp_path / "log"))
    (tmp_path / "bell.qasm").write_text(
        'OPENQASM 3; include "stdgates.inc"; qubit[2] q; h q[0]; cx q[0], q[1];'
    )
    fit = [
        "fit",
        IRIS_PATH,
        "-t",
        "species",
        "--max-iter=2",
        "--no-baseline",
        "--json",
        "-o",
        tmp_path / "model",
    ]
    for arguments, read in [
        (fit, lambda text: json.loads(text)["train_score"]),
        (["predict", tmp_path / "model", IRIS_PATH], str),
        (["run", tmp_path / "bell.qasm"], lambda text: [line[:2] for line in text.split()]),
    ]:
        cpu, gpu = (
            run_python("-m", "ketlearn", *arguments, "--device", name, variables=variables)
            for name in ("cpu", "cuda")
        )
        assert gpu.returncode == 0, gpu.stderr
        assert read(gpu.stdout) == read(cpu.stdout)
        if not USE_REAL_GPU:
            (tmp_path / "log").unlink()


def test_invalid_gpu_index_is_rejected():
    with pytest.raises(kl.DeviceError, match="there is no GPU number 99"):
        make_circuit().compile(kl.State(), device="cuda:99")


STATE_SCRIPT = "import numpy as np, ketlearn as kl; c = kl.Circuit(10); c.rx(c.inputs(1)[0], 0); "
STATE_SCRIPT += "print(c.compile(kl.State(), device='cuda')(np.full((20, 1), np.pi))[:, 512].imag.sum())"


@pytest.mark.skipif(
    USE_REAL_GPU or ctypes.util.find_library("cuda") is not None, reason="a CUDA driver is installed"
)
def test_missing_driver_raises_without_cpu_fallback():
    assert (
        "DeviceError: the NVIDIA driver was not found. Install it"
        in run_python("-c", STATE_SCRIPT, variables=None).stderr
    )


@needs_shim
def test_missing_nvrtc_error_gives_install_command(tmp_path):
    variables = make_shim_environment(
        LD_LIBRARY_PATH=str(build_shim_library().parent), XDG_CACHE_HOME=str(tmp_path)
    )
    result = run_python("-c", f"import sys; sys.modules['cuda'] = None; {STATE_SCRIPT}", variables=variables)
    assert "NVRTC, which compiles the GPU's kernels, was not found. Run: pip install" in result.stderr


@needs_shim
def test_pathfinder_nvrtc_takes_precedence_over_library_path(tmp_path):
    for name in "libnvrtc.so", "libnvrtc.so.12":
        subprocess.run(["g++", "-shared", "-x", "c++", os.devnull, "-o", tmp_path / name], check=True)
    library_path = os.pathsep.join([str(build_shim_library().parent), str(tmp_path)])
    variables = make_shim_environment(LD_LIBRARY_PATH=library_path, XDG_CACHE_HOME=str(tmp_path))
    assert run_python("-c", STATE_SCRIPT, variables=variables).stdout == "-20.0\n"


@needs_shim
def test_gpu_without_memory_pools_uses_synchronous_allocation():
    variables = make_shim_environment(SHIM_MEMORY_POOLS="0", SHIM_FREE_BYTES="50000")
    assert run_python("-c", STATE_SCRIPT, variables=variables).stdout == "-20.0\n"


@needs_shim
def test_low_gpu_memory_reduces_chunk_size_and_exhaustion_raises():
    assert (
        run_python("-c", STATE_SCRIPT, variables=make_shim_environment(SHIM_FREE_BYTES="50000")).stdout
        == "-20.0\n"
    )
    result = run_python("-c", STATE_SCRIPT, variables=make_shim_environment(SHIM_FREE_BYTES="10000"))
    assert "TooLargeError: the GPU's memory is full" in result.stderr


@needs_shim
def test_cuda_use_after_fork_is_rejected():
    code = (
        f"import os\n{STATE_SCRIPT}\nif not os.fork(): c.compile(kl.State(), device='cuda')\nelse: os.wait()"
    )
    assert "CUDA does not survive a fork" in run_python("-c", code, variables=make_shim_environment()).stderr
