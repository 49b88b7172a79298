"""Time evolution of closed and open systems, and their ground and thermal states.

Examples
--------
>>> import ketlearn as kl
>>> kl.evolution.schrodinger(kl.X(0), [1, 0], [0.0, 0.5], [kl.Z(0)]).values.round(4)
array([[1.    ],
       [0.5403]])
"""

from ketlearn.evolution._dynamics import Evolution, Trajectories, lindblad, schrodinger, trajectories
from ketlearn.evolution._operators import Operator, Schedule, sigma_minus, sigma_plus
from ketlearn.evolution._static import GroundState, Trotter, ground_state, thermal_state, trotter

__all__ = [
    "Evolution",
    "GroundState",
    "Operator",
    "Schedule",
    "Trajectories",
    "Trotter",
    "ground_state",
    "lindblad",
    "schrodinger",
    "sigma_minus",
    "sigma_plus",
    "thermal_state",
    "trajectories",
    "trotter",
]
