"""FlagQuantum, with the whole batch in one circuit under PyTorch's autograd."""

from typing import Any

from benchmarks.problem import Problem
from benchmarks.registry import Step

GATES = {
    **{name: name for name in "x y z h s sdg t tdg sx sxdg rx ry rz p swap rxx ryy rzz".split()},
    **{name: name for name in "cx cy cz crx cry crz ccx cswap".split()},
    **{"u": "u3", "u3": "u3", "u2": "u2", "cp": "cphase"},
}


def make_training_step(problem: Problem) -> Step:
    """Return a step by backpropagation."""
    import flagquantum
    import torch

    real, amplitude = (
        (torch.float64, torch.complex128) if problem.is_double else (torch.float32, torch.complex64)
    )
    columns, targets = (
        torch.tensor(problem.columns, dtype=real, device=problem.device).unbind(),
        torch.tensor(problem.targets, dtype=real, device=problem.device),
    )
    weights = torch.tensor(problem.weights, dtype=real, device=problem.device, requires_grad=True)

    def run_step() -> tuple[Any, ...]:
        circuit, entries = (
            flagquantum.Circuit(problem.qubits, bsz=len(targets), dtype=amplitude, device=problem.device),
            weights.unbind(),
        )
        for name, angles, qubits in problem.gates:
            getattr(circuit, GATES[name])(*qubits, *[angle.evaluate(columns, entries) for angle in angles])
        loss = torch.mean((circuit.expectation_z(0).flatten() - targets) ** 2)
        return loss.item(), torch.autograd.grad(loss, weights)[0].cpu().numpy()

    return run_step
