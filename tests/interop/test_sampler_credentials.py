"""No credential of a sampler reaches a pickle, a model file, a repr or an error message."""

import copy
import io
import pickle
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
import torch
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import SamplerV2 as IbmSampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

import ketlearn as kl
from ketlearn.kernel import FidelityKernel, QuantumSVC
from ketlearn.qiskit import SamplerDevice
from ketlearn.torch import QuantumLayer
from ketlearn.transfer import TransferClassifier
from ketlearn.variational import VariationalClassifier
from tests.interop.sampler_mocks import TOKEN, CloudSampler
from tests.support.discovery import discover_exported_classes

X = np.random.default_rng(0).uniform(0, 3, (8, 2))
Y = np.arange(8) % 2
FLIP = kl.Circuit(1).x(0)


@dataclass
class ProviderSampler:
    """A sampler whose repr shows its token, under a name that does not identify it as one."""

    account: str = TOKEN
    shot_counts: list = field(default_factory=list)

    def run(self, pubs, *, shots=None):
        self.shot_counts.append(shots)
        return StatevectorSampler(seed=len(self.shot_counts)).run(pubs, shots=shots)


class ProviderBackend(AerSimulator):
    def __init__(self):
        super().__init__()
        self.account = TOKEN


def set_attribute(target, name, value):
    setattr(target, name, value)
    return target


SAMPLERS_WITH_CREDENTIALS = {
    "provider": ProviderSampler,
    "cloud": CloudSampler,
    "ibm_service": lambda: set_attribute(IbmSampler(FakeManilaV2()), "_service", SimpleNamespace(id=TOKEN)),
    "provider_backend": lambda: BackendSamplerV2(backend=ProviderBackend()),
    "ibm_on_provider_backend": lambda: IbmSampler(ProviderBackend()),
    "modified_sampler": lambda: set_attribute(AerSampler(), "account", TOKEN),
    "modified_backend": lambda: BackendSamplerV2(backend=set_attribute(AerSimulator(), "token", TOKEN)),
    "pass_manager": lambda: SamplerDevice(
        AerSampler(), pass_manager=SimpleNamespace(api_key=TOKEN, run=copy.copy)
    ),
}

LOCAL_SAMPLERS = {
    "statevector": lambda: StatevectorSampler(seed=0),
    "aer": lambda: AerSampler(seed=0),
    "aer_from_backend": lambda: AerSampler.from_backend(FakeManilaV2(), seed=0),
    "generic_backend": lambda: BackendSamplerV2(
        backend=GenericBackendV2(2, seed=0), options={"seed_simulator": 1}
    ),
    "ibm_local": lambda: IbmSampler(FakeManilaV2(), options={"simulator": {"seed_simulator": 1}}),
}


def compile_program(device):
    circuit = kl.Circuit(1)
    return circuit.ry(circuit.inputs(1)[0] + circuit.weights(1)[0], 0).compile(kl.Z(0), device=device)


def list_device_holders(device):
    """Return an instance of every class that takes a device, and of those that contain one."""
    classes = {
        cls for cls in discover_exported_classes() if "device" in getattr(cls, "_get_param_names", list)()
    }
    assert {FidelityKernel, QuantumSVC, VariationalClassifier} <= classes
    model = VariationalClassifier(1, max_iter=1).fit(X, Y).set_params(device=device)
    return [
        *(cls(device=device) for cls in classes),
        model,
        make_pipeline(QuantumSVC(FidelityKernel(device=device))),
        TransferClassifier(model, head=clone(model)),
        compile_program(device),
        QuantumLayer(compile_program(device)),
    ]


def format_chain(error):
    """Return the text of every exception in the chain, including those that a traceback suppresses."""
    chain = [error]
    for link in chain:
        chain += [
            linked_error
            for linked_error in (link.__cause__, link.__context__)
            if linked_error and linked_error not in chain
        ]
    return "".join(f"{traceback.format_exception(link, limit=0)} {vars(link)}" for link in chain)


@pytest.mark.parametrize("name", SAMPLERS_WITH_CREDENTIALS)
def test_pickles_and_reprs_have_no_credentials(name):
    sampler = SAMPLERS_WITH_CREDENTIALS[name]()
    for device in [sampler] if isinstance(sampler, SamplerDevice) else [sampler, SamplerDevice(sampler)]:
        for holder in list_device_holders(device):
            assert TOKEN.encode() not in pickle.dumps(holder)
            assert TOKEN not in f"{holder!r} {estimator_html_repr(holder)}"
        with pytest.raises(kl.DeviceError, match="set the device again"):
            pickle.loads(pickle.dumps(compile_program(device)))([[0.0]], [0.0])


def test_saved_files_have_no_credentials_and_run_on_another_device(tmp_path):
    sampler, buffer = ProviderSampler(), io.BytesIO()
    model = VariationalClassifier(1, n_layers=1, max_iter=1, shots=20, device=sampler).fit(X, Y)
    for index, estimator in enumerate([model, QuantumSVC(device=sampler).fit(X, Y)]):
        estimator.save(tmp_path / str(index))
        assert TOKEN.encode() not in (tmp_path / str(index)).read_bytes()
        unpickled, expected = pickle.loads(pickle.dumps(estimator)), kl.load(tmp_path / str(index)).predict(X)
        assert_array_equal(unpickled.set_params(device="cpu").predict(X), expected)
    torch.save(QuantumLayer(compile_program(sampler)), buffer)
    assert TOKEN.encode() not in buffer.getvalue()


@pytest.mark.parametrize("wrap", [lambda sampler: sampler, SamplerDevice], ids=["bare", "wrapped"])
@pytest.mark.parametrize("name", LOCAL_SAMPLERS)
def test_pickle_copies_local_simulator(name, wrap):
    program = compile_program(wrap(LOCAL_SAMPLERS[name]()))
    expected = program([[0.4]], [0.5])
    unpickled = pickle.loads(pickle.dumps(program))
    assert type(unpickled.device) is type(program.device)
    assert_array_equal(unpickled([[0.4]], [0.5]), expected)


def test_preset_pass_manager_reaches_worker_processes():
    device = SamplerDevice(AerSampler(), pass_manager=generate_preset_pass_manager(3, FakeManilaV2()))
    unpickled = pickle.loads(cloudpickle.dumps(device))
    assert unpickled.pass_manager is not None
    assert FLIP.sample(10, device=unpickled) == {"1": 10}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, clone])
def test_copies_within_process_share_sampler(duplicate):
    sampler = ProviderSampler()
    model = VariationalClassifier(1, n_layers=1, max_iter=1, shots=20, device=sampler)
    assert duplicate(model).fit(X, Y).device is sampler
    assert sampler.shot_counts
    assert duplicate(QuantumSVC(FidelityKernel(device=sampler))).kernel.device is sampler
    assert copy.deepcopy(QuantumLayer(compile_program(sampler))).program.device is sampler
    assert clone(SamplerDevice(sampler), safe=False).sampler is sampler


def test_worker_processes_receive_only_local_simulators():
    model, sampler = VariationalClassifier(1, n_layers=1, max_iter=1, shots=20), ProviderSampler()
    options = {"cv": 2, "n_jobs": 2, "error_score": "raise"}
    assert len(cross_val_score(model.set_params(device=StatevectorSampler()), X, Y, **options)) == 2
    with pytest.raises(kl.DeviceError, match="'threading' back end"):
        cross_val_score(model.set_params(device=sampler), X, Y, **options)
    with parallel_config(backend="threading"):
        cross_val_score(model, X, Y, **options)
    assert sampler.shot_counts


def test_in_blocks_runs_remote_sampler_in_this_process():
    sampler = ProviderSampler()
    actual = FidelityKernel(device=sampler, shots=2000).in_blocks(X[:4], block_size=2, n_jobs=2)
    assert_allclose(actual, FidelityKernel()(X[:4]), atol=0.06)
    assert sampler.shot_counts


def make_chained_error():
    error = RuntimeError("request failed")
    error.__cause__ = OSError(f"{TOKEN} has expired")
    return error


@pytest.mark.parametrize(
    "make_error",
    [
        lambda: PermissionError(f"request failed: {TOKEN} has expired"),
        lambda: OSError("request failed: https://example.invalid/jobs?access_token=made-up-session"),
        lambda: set_attribute(OSError("request failed"), "headers", {"Authorization": "made-up-session"}),
        make_chained_error,
    ],
)
@pytest.mark.parametrize("stage", ["transpilation", "submission", "polling"])
def test_errors_have_no_credentials(stage, make_error):
    def raise_error(*_, **__):
        raise make_error()

    sampler = CloudSampler([make_error()])
    if stage == "submission":
        sampler.run = raise_error
    manager = SimpleNamespace(run=raise_error) if stage == "transpilation" else None
    with pytest.raises(kl.DeviceError, match="request failed") as failure:
        FLIP.sample(10, device=SamplerDevice(sampler, pass_manager=manager))
    assert "made-up" not in format_chain(failure.value)


@pytest.mark.parametrize("device", [{"token": TOKEN}, SimpleNamespace(run=None, target=None, token=TOKEN)])
def test_invalid_device_is_described_without_its_repr(device):
    with pytest.raises(kl.InvalidArgumentError, match=type(device).__name__) as failure:
        compile_program(device)
    assert TOKEN not in format_chain(failure.value)


def test_version_1_pickles_load():
    """The file has a model and a program on a local sampler, and then the same on a signed-in IBM one."""
    model, program, *signed_out = pickle.loads((Path(__file__).parent / "v1-samplers.pickle").read_bytes())
    assert_allclose(
        model.predict_proba(X), copy.copy(model).set_params(device="cpu").predict_proba(X), atol=0.2
    )
    assert program().tolist() == [-1]
    for run in (lambda: signed_out[0].predict(X), signed_out[1]):
        with pytest.raises(kl.DeviceError, match="set the device again"):
            run()
