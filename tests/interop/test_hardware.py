"""Qiskit's samplers as devices: Aer, and IBM's sampler on a fake back end."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit.primitives import StatevectorSampler
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import SamplerV2 as IbmSampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.base import clone
from sklearn.datasets import load_iris, make_moons
from sklearn.model_selection import train_test_split

import ketlearn as kl
from ketlearn.kernel import FidelityKernel, ProjectedKernel, QuantumSVC
from ketlearn.qiskit import SamplerDevice
from ketlearn.variational import VariationalClassifier
from tests.interop.sampler_mocks import RecordingSampler
from tests.support.circuits import distributions_match, make_dynamic_circuit, make_random_circuit


class CountingPassManager:
    """A pass manager that counts its circuits."""

    run_count = 0

    def run(self, circuit):
        self.run_count += 1
        return circuit


def make_noisy_device(layout):
    backend = FakeManilaV2()
    manager = generate_preset_pass_manager(1, backend, initial_layout=layout, seed_transpiler=0)
    sampler = IbmSampler(backend, options={"simulator": {"seed_simulator": 0}})
    return SamplerDevice(sampler, pass_manager=manager, shots=1000)


def make_small_circuit():
    c = kl.Circuit(2)
    x, w = c.inputs(2), c.weights(3)
    return c.ry(x[0] * w[0], 0).rx(x[1], 1).crz(w[1], 0, 1).ry(w[2], 1), np.array([0.7, -1.1, 0.4])


ROWS = np.random.default_rng(0).uniform(0, 3, (7, 2))


@pytest.mark.parametrize("readout", [[kl.Z(0), kl.X(1) @ kl.Y(3) - 0.5 * kl.Z(4)], kl.Probabilities([3, 0])])
def test_sampler_matches_simulator(readout):
    circuit, x, w = make_random_circuit(0), np.random.default_rng(0).normal(size=(2, 3)), [0.3, 0.5, 0.9]
    program = circuit.compile(readout, device=AerSampler(seed=0), shots=20_000)
    assert_allclose(program(x, w), circuit.compile(readout)(x, w), atol=0.03)


@pytest.mark.parametrize("name", ["cp", "crx", "cry", "crz", "ry"])
@pytest.mark.parametrize("condition", [None, 0])
def test_aer_binds_each_angle(name, condition):
    c = kl.Circuit(3).x(2).measure(2, 0).u(1, 2, 3, 0).u(2, 1, 0.5, 1)
    c.gate(name, c.inputs(1), [1] if name == "ry" else [0, 1], condition=condition).u(1, 2, 3, 0).u(
        2, 1, 0.5, 1
    )
    rows, readout = [[1.3], [-2]], kl.Probabilities([0, 1])
    actual = c.compile(readout, device=AerSampler(seed=0), shots=4000)(rows)
    assert_allclose(actual, c.compile(readout)(rows), atol=0.04)


def test_counts_respect_measurements_and_conditions():
    counts = make_dynamic_circuit().sample(4000, device=AerSampler(seed=0))
    assert distributions_match(make_dynamic_circuit().sample(10**6, seed=0), counts)
    assert kl.Circuit(11).x(0).x(9).sample(5, device=StatevectorSampler()) == {"10000000010": 5}


def test_circuit_may_be_wider_than_state_vector():
    circuit = kl.Circuit(70).x(1).cx(1, 69)
    assert circuit.compile([kl.Z(0), kl.Z(69)], device=RecordingSampler(), shots=10)().tolist() == [1, -1]


def test_bit_order_is_preserved_by_layout_and_routing():
    for circuit, expected in [(kl.Circuit(2).x(0), "10"), (kl.Circuit(2).x(1).cx(1, 0).x(1), "10")]:
        assert circuit.sample(1000, device=make_noisy_device([4, 2]))[expected] > 700


@pytest.mark.parametrize("gradient", ["auto", kl.SPSA(directions=40)], ids=["shift", "spsa"])
def test_gradients_are_estimated_from_shots(gradient):
    circuit, w = make_small_circuit()
    ones, options = np.ones((1, 1)), {"device": AerSampler(seed=0), "shots": 10_000, "gradient": gradient}
    actual = circuit.compile([kl.Z(1)], **options).vjp(ROWS[:1], w, seed=0)[1](ones)[1]
    expected = circuit.compile([kl.Z(1)]).vjp(ROWS[:1], w)[1](ones)[1]
    assert_allclose(actual, expected, atol=0.04 if gradient == "auto" else 0.15)


def test_circuit_is_transpiled_once_and_jobs_respect_limits():
    (circuit, w), sampler, manager = make_small_circuit(), RecordingSampler(), CountingPassManager()
    device = SamplerDevice(sampler, pass_manager=manager, max_shots=600, max_circuits=3, max_executions=1300)
    program = circuit.compile([kl.Z(1)], device=device, shots=1000)
    assert_allclose(program(ROWS, w), circuit.compile([kl.Z(1)])(ROWS, w), atol=0.12)
    assert sum(rows * shots for rows, shots in sampler.job_sizes) == 7000
    program(ROWS + 1, w + 1)
    assert manager.run_count == 1
    assert all(rows <= 3 and shots <= 600 and rows * shots <= 1300 for rows, shots in sampler.job_sizes)


def test_completed_jobs_are_reused_after_failure():
    circuit, w = make_small_circuit()
    reliable, flaky = RecordingSampler(), RecordingSampler(failing_submissions=[3, 5])
    expected, program = (
        circuit.compile([kl.Z(1), kl.X(1)], device=SamplerDevice(sampler, max_circuits=3))
        for sampler in (reliable, flaky)
    )
    for saved_count in 2, 3:
        with pytest.raises(kl.DeviceError, match=f"connection was reset. The {saved_count} jobs") as failure:
            program(ROWS, w)
        assert isinstance(failure.value.__cause__, ConnectionError)
    assert_array_equal(program(ROWS, w), expected(ROWS, w))
    assert flaky.job_sizes == reliable.job_sizes
    # After a success, the same call submits its jobs again.
    program(ROWS, w)
    assert flaky.job_sizes == 2 * reliable.job_sizes
    assert kl.Circuit(1).sample(
        3, device=SamplerDevice(RecordingSampler(failing_submissions=[1]), retries=1)
    ) == {"0": 3}


def test_fit_runs_on_sampler_and_resumes_after_failure():
    X, y = ROWS, ROWS[:, 0] > 1.5
    reliable, flaky = RecordingSampler(), RecordingSampler(failing_submissions=[5])
    model = VariationalClassifier(1, n_layers=1, max_iter=3, shots=100, random_state=0)
    expected = clone(model).set_params(device=reliable).fit(X, y).loss_history_
    with pytest.raises(kl.DeviceError):
        model.set_params(device=flaky).fit(X, y)
    assert_array_equal(model.fit(X, y).loss_history_, expected)
    assert flaky.job_sizes == reliable.job_sizes


@pytest.fixture(scope="module")
def iris():
    X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), test_size=40, random_state=0)
    return VariationalClassifier(random_state=0).fit(X, y), X_test, y_test


def test_classifier_retains_its_accuracy_on_sampler_and_on_noisy_back_end(iris):
    model, X, y = iris
    exact, model = model.score(X, y), pickle.loads(pickle.dumps(model))
    ideal = model.set_params(device=AerSampler(seed=0)).score(X, y)
    fake = model.set_params(device=make_noisy_device([4, 2, 0, 3][: model.circuit_.n_qubits])).score(X, y)
    assert exact >= 0.9
    assert ideal >= exact - 0.03
    assert fake >= 0.85


def test_model_on_sampler_is_saved_without_it_and_cloned_with_it(iris, tmp_path):
    fitted, X, _ = iris
    sampler = RecordingSampler()
    model = pickle.loads(pickle.dumps(fitted)).set_params(device=sampler)
    model.save(tmp_path / "model")
    assert kl.load(tmp_path / "model").device == "cpu"
    assert_array_equal(kl.load(tmp_path / "model").predict_proba(X), fitted.predict_proba(X))
    assert clone(model).device is sampler


@pytest.mark.parametrize("kernel_class", [FidelityKernel, ProjectedKernel])
def test_kernels_run_on_sampler(kernel_class):
    on_sampler = kernel_class("zz", device=AerSampler(seed=0), shots=4000)
    assert_allclose(on_sampler(ROWS[:3]), kernel_class("zz")(ROWS[:3]), atol=0.06)
    assert_allclose(on_sampler(ROWS[:2], ROWS[4:]), kernel_class("zz")(ROWS[:2], ROWS[4:]), atol=0.06)


def test_support_vector_machine_fits_on_sampler():
    (X, y), sampler = make_moons(12, random_state=0), RecordingSampler()
    assert (
        QuantumSVC(device=sampler, random_state=0).fit(X, y).score(X, y)
        >= QuantumSVC(random_state=0).fit(X, y).score(X, y) - 0.1
    )
    assert sampler.job_sizes


@pytest.mark.parametrize(
    ("readout", "options", "message"),
    [
        (kl.State(), {}, "[sS]tate"),
        ([kl.Z(0)], {"gradient": "adjoint"}, "adjoint"),
        ([kl.Z(0)], {"noise": kl.NoiseModel().add(kl.Channel.depolarizing(0.1), "ry")}, "noise"),
        ([kl.Z(0)], {"device": FakeManilaV2()}, "BackendSamplerV2"),
        ([kl.Z(0)], {"device": 3}, "device"),
        ([kl.Z(0)], {"device": "tpu"}, "cpu"),
    ],
)
def test_unsupported_options_are_rejected(readout, options, message):
    with pytest.raises(kl.InvalidArgumentError, match=message):
        make_small_circuit()[0].compile(readout, **{"device": RecordingSampler()} | options)
