"""The sweep: a job for every public feature, with a module for each family."""

from importlib import import_module

FAMILIES = [
    *["training", "gradients", "simulation", "tools", "evolution", "diagnostics", "frameworks"],
    *["kernels", "variational", "deep", "clustering", "linalg", "graphs", "primitives"],
    *["memories", "neurons", "plots", "command"],
]

# Public names that no job times, keyed by the reason. Exception classes are exempt.
UNTIMED = {
    "Result type of a timed function.": """
        Comparison Instruction Resources bayes.Posterior boltzmann.Annealed boltzmann.Averages
        diagnostics.Concentration dissipative.Computation evolution.Evolution evolution.GroundState
        evolution.Trajectories evolution.Trotter graph.PageRank graph.WalkSearch linalg.Solution
        memory.Comparison memory.Recall primitives.AmplitudeEstimate primitives.MeanDistance
        primitives.Minimum primitives.Overlap primitives.PhaseEstimate primitives.Search primitives.Tomography
    """,
    "No size parameter.": "templates.weight_shape command.completions",
}


def load_jobs() -> None:
    """Register every job. A peer's environment imports only the families that use it."""
    for family in FAMILIES:
        import_module(f"{__name__}.{family}")
