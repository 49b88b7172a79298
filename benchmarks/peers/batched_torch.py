"""A minimal batched PyTorch simulator, used as the baseline where no peer runs."""

from typing import Any

from benchmarks.problem import Problem
from benchmarks.registry import Step

GATES = {name: name for name in ("ry", "rz", "cx")}


def make_training_step(problem: Problem) -> Step:
    """Return a backpropagation step. Above 20 qubits it uses gradient checkpointing to save memory."""
    import torch
    from torch.utils.checkpoint import checkpoint

    real = torch.float64 if problem.is_double else torch.float32
    columns, targets, weights = (
        torch.tensor(data, dtype=real, device=problem.device)
        for data in (problem.columns, problem.targets, problem.weights)
    )
    row_count = len(targets)

    def apply_gates(state: Any, gates: Any, weights: Any) -> Any:
        for name, angles, qubits in gates:
            if name == "cx":
                control, target = (qubit + 1 for qubit in qubits)
                control_zero, control_one = state.reshape(row_count, *[2] * problem.qubits).split(1, control)
                state = torch.cat([control_zero, control_one.flip(target)], control)
                continue
            half_angle = angles[0].evaluate(columns, weights).reshape(-1, 1, 1) / 2
            cos, sin, (a, b) = (
                half_angle.cos(),
                half_angle.sin(),
                state.reshape(row_count, 1 << qubits[0], 2, -1).unbind(2),
            )
            if name == "ry":
                state = torch.stack([cos * a - sin * b, sin * a + cos * b], 2)
            else:
                state = torch.stack([torch.complex(cos, -sin) * a, torch.complex(cos, sin) * b], 2)
        return state

    def run_step() -> tuple[Any, ...]:
        state = torch.zeros(row_count, 1 << problem.qubits, dtype=real.to_complex(), device=problem.device)
        state[:, 0] = 1
        trained = weights.detach().requires_grad_()
        segment_length = problem.qubits if problem.qubits > 20 else len(problem.gates)
        for first in range(0, len(problem.gates), segment_length):
            gates = problem.gates[first : first + segment_length]
            use_checkpoint = segment_length < len(problem.gates)
            state = (
                checkpoint(apply_gates, state, gates, trained, use_reentrant=False)
                if use_checkpoint
                else apply_gates(state, gates, trained)
            )
        probability_zero, probability_one = (
            torch.view_as_real(state.reshape(row_count, 2, -1)).square().sum((2, 3)).unbind(1)
        )
        loss = torch.mean((probability_zero - probability_one - targets) ** 2)
        return loss.item(), torch.autograd.grad(loss, trained)[0].cpu().numpy()

    return run_step
