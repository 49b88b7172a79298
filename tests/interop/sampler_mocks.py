"""Samplers built from the libraries' own classes. Only the network and its failures are simulated."""

import math
from collections import deque

import numpy as np
from qiskit.primitives import BaseSamplerV2
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import RuntimeJobV2
from qiskit_ibm_runtime.exceptions import IBMInputValueError
from qiskit_ibm_runtime.fake_provider import FakeFractionalBackend
from qiskit_ibm_runtime.utils import validations

TOKEN = "made-up-0123456789-abcdef"


class RecordingSampler(AerSampler):
    """Aer's sampler with a fixed seed. It records the rows and shots of each job, and rejects some."""

    def __init__(self, failing_submissions=()):
        super().__init__(seed=0)
        self.job_sizes, self.failing_submissions, self.submission_count = [], failing_submissions, 0

    def run(self, pubs, *, shots=None):
        self.submission_count += 1
        if self.submission_count in self.failing_submissions:
            raise ConnectionError("the connection was reset")
        self.job_sizes.append((sum(SamplerPub.coerce(pub).size for pub in pubs), shots))
        return super().run(pubs, shots=shots)


class RuntimeClient:
    """The REST client that IBM's ``RuntimeJobV2`` polls.

    Each poll consumes one of ``events``: an exception to raise, or the job's status. Then jobs complete.
    """

    def __init__(self, events):
        self.events, self.results, self.cancelled_ids = deque(events), {}, []
        self.headers = {"Authorization": f"Bearer {TOKEN}"}

    def job_get(self, job_id, **_):
        event = self.events.popleft() if self.events else "Completed"
        if isinstance(event, BaseException):
            raise event
        return {"state": {"status": event, "reason": "calibration error" if event == "Failed" else None}}

    def job_results(self, job_id):
        return job_id

    def job_cancel(self, job_id):
        self.cancelled_ids.append(job_id)


class CloudSampler(BaseSamplerV2):
    """IBM's service: it validates jobs as IBM does, and returns a real ``RuntimeJobV2``.

    Like hardware, it draws new shots for each job. They are noiseless, so that results can be checked.
    """

    def __init__(self, events=(), backend=None, twirling=False):
        self.client, self.twirling, self.pubs = RuntimeClient(events), twirling, []
        self._backend, self._generator = backend or FakeFractionalBackend(), np.random.default_rng(0)

    def backend(self):
        return self._backend

    def run(self, pubs, *, shots=None):
        # Twirling runs whole randomizations of 64 shots.
        shots = math.ceil(shots / 64) * 64 if self.twirling else shots
        pubs = [SamplerPub.coerce(pub, shots) for pub in pubs]
        validate_pubs(pubs, self._backend.target)
        self.pubs += pubs
        results = self.client.results
        job_id = f"d{len(results) + 1}"
        results[job_id] = self.execute(pubs)

        class Decoder:
            decode, is_applicable = results.get, results.__contains__

        return RuntimeJobV2(self._backend, self.client, job_id, "sampler", None, result_decoder=Decoder)

    def execute(self, pubs):
        return AerSampler(seed=int(self._generator.integers(2**31))).run(pubs).result()


def validate_pubs(pubs, target):
    circuits = [pub.circuit for pub in pubs]
    validations.validate_classical_registers(pubs)
    validations.validate_isa_circuits(circuits, target)
    validations.validate_rzz_pubs(pubs)
    # The service checks this one, so the client library has no function for it.
    operations = (
        instruction.operation
        for circuit in circuits
        for instruction in circuit.data
        if instruction.is_control_flow()
    )
    if any(block.has_control_flow_op() for operation in operations for block in operation.blocks):
        raise IBMInputValueError("Nested control flow is not supported.")
