"""Seeds, shot counts, transpilation, retries and cancellation of a sampler's jobs."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import SamplerV2 as IbmSampler
from qiskit_ibm_runtime.fake_provider import FakeFractionalBackend, FakeManilaV2
from scipy.stats import chisquare

import ketlearn as kl
from ketlearn.kernel import FidelityKernel
from ketlearn.qiskit import SamplerDevice
from tests.interop.sampler_mocks import CloudSampler, RecordingSampler
from tests.support.circuits import distributions_match, make_dynamic_circuit

UNIFORM = kl.Circuit(3).h(0).h(1).h(2)
FLIP = kl.Circuit(1).x(0)
NETWORK_ERROR = ConnectionError("the connection was reset")


@dataclass(slots=True)
class FixedSeedSampler:
    """A sampler whose seed cannot be replaced. It is unhashable, and supports no weak references."""

    def run(self, pubs, *, shots=None):
        return AerSampler(seed=0).run(pubs, shots=shots)


class DelegatingSampler:
    def __init__(self):
        self.inner = StatevectorSampler(seed=0)

    def run(self, pubs, *, shots=None):
        return self.inner.run(pubs, shots=shots)


SEEDED_SAMPLERS = {
    "statevector": lambda: StatevectorSampler(seed=0),
    "aer": lambda: AerSampler(seed=0),
    "aer_backend_options": lambda: AerSampler(options={"backend_options": {"seed_simulator": 0}}),
    "backend_sampler": lambda: BackendSamplerV2(backend=AerSimulator(), options={"seed_simulator": 0}),
    "seeded_backend": lambda: BackendSamplerV2(backend=AerSimulator(seed_simulator=0)),
    "ibm_local": lambda: IbmSampler(AerSimulator(), options={"simulator": {"seed_simulator": 1}}),
    "subclass": RecordingSampler,
    "delegating": DelegatingSampler,
}


@pytest.fixture(autouse=True)
def sleep(mocker):
    return mocker.patch("ketlearn.qiskit._job.time").sleep


@pytest.mark.parametrize("name", SEEDED_SAMPLERS)
def test_seeded_sampler_gives_independent_shots_across_jobs(name):
    counts = UNIFORM.sample(1000, device=SamplerDevice(SEEDED_SAMPLERS[name](), max_shots=10))
    assert len(counts) == 8
    assert chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("max_circuits", [1, 40])
@pytest.mark.parametrize("name", SEEDED_SAMPLERS)
def test_seeded_sampler_gives_independent_rows_and_reproducible_calls(name, max_circuits):
    circuit, device = kl.Circuit(1), SamplerDevice(SEEDED_SAMPLERS[name](), max_circuits=max_circuits)
    program = circuit.ry(circuit.inputs(1)[0], 0).compile(kl.Z(0), device=device, shots=100)
    rows = np.full((40, 1), np.pi / 2)
    values = program(rows)
    assert 0.06 < values.std() < 0.14
    assert_array_equal(program(rows), values)


def test_sampler_seed_affects_results_and_is_restored():
    samplers = AerSampler(seed=3), AerSampler(seed=4)
    assert UNIFORM.sample(100, device=samplers[0]) != UNIFORM.sample(100, device=samplers[1])
    assert [sampler.seed for sampler in samplers] == [3, 4]


def test_repeated_shots_from_inaccessible_seed_are_error():
    assert sum(UNIFORM.sample(1000, device=FixedSeedSampler()).values()) == 1000
    device = SamplerDevice(FixedSeedSampler(), max_shots=10)
    assert FLIP.sample(200, device=device) == {"1": 200}
    with pytest.raises(kl.DeviceError, match="must return independent shots"):
        UNIFORM.sample(1000, device=device)


def test_surplus_shots_are_subsampled_at_random():
    class SortingSampler(CloudSampler):
        def execute(self, pubs):
            result = super().execute(pubs)
            result[0].data.c.array.sort(axis=0)
            return result

    sampler = SortingSampler(twirling=True)
    assert sum(UNIFORM.sample(1000, device=sampler).values()) == 1000
    assert [pub.shots for pub in sampler.pubs] == [1024]
    # The first 65 of 128 sorted shots would have only about four of the outcomes.
    assert len(UNIFORM.sample(65, device=sampler)) == 8


@pytest.mark.filterwarnings("ignore:.*no effect in local testing mode")
@pytest.mark.parametrize("options", [{}, {"num_randomizations": 4, "shots_per_randomization": 100}])
def test_ibm_twirling_gives_requested_shots(options):
    twirling = {"enable_gates": True, "enable_measure": True, **options}
    sampler = IbmSampler(FakeManilaV2(), options={"twirling": twirling})
    counts = kl.Circuit(2).x(0).cx(0, 1).sample(1000, device=sampler)
    assert sum(counts.values()) == 1000
    assert counts["11"] > 700


@pytest.mark.parametrize("has_pass_manager", [False, True])
def test_kernel_on_fractional_gates_has_valid_rzz_angles(has_pass_manager):
    sampler, rows = CloudSampler(), np.random.default_rng(0).uniform(-1, 4, (5, 2))
    manager = generate_preset_pass_manager(3, sampler.backend()) if has_pass_manager else None
    kernel = FidelityKernel("zz", device=SamplerDevice(sampler, pass_manager=manager), shots=4000)
    assert_allclose(kernel(rows), FidelityKernel("zz")(rows), atol=0.05)
    assert "rzz" in sampler.pubs[0].circuit.count_ops()


@pytest.mark.parametrize("condition", [None, 0])
@pytest.mark.parametrize("name", ["rzz", "rxx", "rzx", "crz"])
def test_folded_rzz_angles_preserve_distribution(name, condition):
    def build_circuit(angle):
        circuit = kl.Circuit(3).x(2).measure(2, 0).u(1, 2, 3, 0).u(2, 1, 0.5, 1)
        circuit.gate(name, circuit.inputs(1) if angle is None else [angle], [0, 1], condition=condition)
        return circuit.u(1, 2, 3, 0).u(2, 1, 0.5, 1)

    angles, readout = [-4, -np.pi / 2, -0.3, 0, 1, 2, np.pi, 5.5, 17.89], kl.Probabilities([0, 1])
    expected = build_circuit(None).compile(readout)(np.c_[angles])
    options = {"device": CloudSampler(), "shots": 2000}
    assert_allclose(build_circuit(None).compile(readout, **options)(np.c_[angles]), expected, atol=0.05)
    actual = [build_circuit(angle).compile(readout, **options)() for angle in angles]
    assert_allclose(actual, expected, atol=0.05)


def test_ibm_sampler_runs_kernel_on_fractional_gates():
    rows = np.array([[0.1, 0.2], [0.4, 0.3], [3.0, 1.0]])
    kernel = FidelityKernel("zz", device=IbmSampler(FakeFractionalBackend()), shots=2000)
    assert_allclose(kernel(rows), FidelityKernel("zz")(rows), atol=0.2)


def test_ibm_accepts_condition_on_two_bits():
    counts = make_dynamic_circuit().sample(4000, device=CloudSampler())
    assert distributions_match(make_dynamic_circuit().sample(10**6, seed=0), counts)


@pytest.mark.parametrize("name", ["aer", "backend_sampler", "ibm_local"])
def test_aer_runs_70_clifford_qubits(name):
    circuit, sampler = kl.Circuit(70).h(0), SEEDED_SAMPLERS[name]()
    for qubit in range(69):
        circuit.cx(qubit, qubit + 1)
    assert set(circuit.sample(50, device=sampler)) == {"0" * 70, "1" * 70}
    circuit.compose(circuit.inverse()).h(3).s(3, adjoint=True).z(4, controls=[5]).ry(np.pi / 2, 69)
    actual = circuit.compile([kl.Z(0), kl.Y(3), kl.X(69)], device=sampler, shots=20)()
    assert actual.tolist() == [1, -1, 1]


def test_circuit_that_does_not_fit_back_end_is_device_error():
    with pytest.raises(kl.DeviceError, match="circuit of 6 qubits could not be transpiled"):
        kl.Circuit(6).sample(10, device=CloudSampler())


@pytest.mark.parametrize(
    "events", [[NETWORK_ERROR, "Running"], [NETWORK_ERROR, NETWORK_ERROR], [NETWORK_ERROR]]
)
def test_network_error_while_polling_polls_same_job(events):
    sampler = CloudSampler(events)
    assert FLIP.sample(10, device=SamplerDevice(sampler, retries=1)) == {"1": 10}
    assert list(sampler.client.results) == ["d1"]


def test_repeated_call_resumes_job_that_could_not_be_polled():
    sampler = CloudSampler([NETWORK_ERROR, "Running"])
    with pytest.raises(kl.DeviceError, match=r"job d1 could not be polled.*connection was reset"):
        FLIP.sample(10, device=sampler)
    assert FLIP.sample(10, device=sampler) == {"1": 10}
    assert list(sampler.client.results) == ["d1"]


def test_failed_job_is_resubmitted_with_increasing_delays(sleep):
    sampler = CloudSampler(["Failed"] * 5)
    device = SamplerDevice(sampler, retries=2)
    with pytest.raises(kl.DeviceError, match=r"job d3 failed.*calibration error"):
        FLIP.sample(10, device=device)
    assert [call.args for call in sleep.call_args_list] == [(0.5,), (1.0,)]
    assert FLIP.sample(10, device=device) == {"1": 10}
    assert len(sampler.client.results) == 6


def test_cancelled_job_is_not_resubmitted():
    sampler = CloudSampler(["Cancelled"])
    with pytest.raises(kl.DeviceError, match="job d1 was cancelled"):
        FLIP.sample(10, device=SamplerDevice(sampler, retries=3))
    assert list(sampler.client.results) == ["d1"]


def test_ctrl_c_cancels_job_and_saves_finished_ones():
    sampler = CloudSampler(["Completed", KeyboardInterrupt()])
    device = SamplerDevice(sampler, max_shots=10, retries=3)
    with pytest.raises(KeyboardInterrupt, match="job d2 was cancelled"):
        FLIP.sample(30, device=device)
    assert sampler.client.cancelled_ids == ["d2"]
    assert FLIP.sample(30, device=device) == {"1": 30}
    assert list(sampler.client.results) == ["d1", "d2", "d3", "d4"]


def test_job_that_cannot_be_cancelled_is_resumed(mocker):
    sampler = CloudSampler([KeyboardInterrupt()])
    mocker.patch.object(sampler.client, "job_cancel", side_effect=NETWORK_ERROR)
    with pytest.raises(KeyboardInterrupt, match="job d1 could not be cancelled"):
        FLIP.sample(10, device=sampler)
    assert FLIP.sample(10, device=sampler) == {"1": 10}
    assert list(sampler.client.results) == ["d1"]
