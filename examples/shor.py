"""Factor 15 and 21 by Shor's order finding, with every gate run on the simulator.

Multiplication modulo the number is one permutation matrix here. A device would need it built from adders.

Run it as ``python examples/shor.py``.
"""

from fractions import Fraction
from math import gcd, lcm

import numpy as np

import ketlearn as kl
from ketlearn.primitives import PhaseEstimate, estimate_phase


def measure_phases(base: int, number: int, seed: int) -> PhaseEstimate:
    """Estimate phases of the multiplication by ``base``. They are the multiples of one over its order."""
    qubit_count = number.bit_length()
    images = [base * x % number if x < number else x for x in range(2**qubit_count)]
    multiplication = np.eye(2**qubit_count)[:, images]
    # The state |1> is a uniform superposition of the eigenvectors with those phases.
    initial_state = kl.Circuit(qubit_count).x(qubit_count - 1)
    return estimate_phase(
        multiplication, initial_state, clock_qubits=2 * qubit_count, shots=8, method="circuit", seed=seed
    )


def infer_order(estimate: PhaseEstimate, base: int, number: int) -> int | None:
    """Return the smallest order of ``base`` among the candidates from one or two phases."""
    phases = [Fraction(int(outcome), 2**estimate.clock_qubits) for outcome in estimate.outcomes]
    # A phase s / r in lowest terms may have lost a factor of r, which another phase can restore.
    denominators = {phase.limit_denominator(number - 1).denominator for phase in phases}
    candidates = {lcm(first, second) for first in denominators for second in denominators}
    return min((candidate for candidate in candidates if pow(base, candidate, number) == 1), default=None)


def factorize(number: int, seed: int = 0) -> tuple[int, int]:
    """Return two factors of an odd number that is neither a prime nor the power of one."""
    # Skip bases that share a factor with the number, since they need no circuit.
    for base in (base for base in range(2, number) if gcd(base, number) == 1):
        estimate = measure_phases(base, number, seed + base)
        order = infer_order(estimate, base, number)
        print(f"{base} modulo {number}: order {order}, from {estimate.circuit.n_qubits} qubits")
        if order is not None and order % 2 == 0:
            divisor = gcd(pow(base, order // 2, number) - 1, number)
            if 1 < divisor < number:
                return min(divisor, number // divisor), max(divisor, number // divisor)
    raise ValueError(f"no base gave a factor of {number}")


if __name__ == "__main__":
    for number in (15, 21):
        print("{} = {} x {}".format(number, *factorize(number)))
