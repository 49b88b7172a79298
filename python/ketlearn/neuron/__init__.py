"""The perceptrons and the early network models. Those that classify are scikit-learn classifiers."""

from ketlearn.neuron._classifiers import (
    DotNetwork,
    MultiLevelNetwork,
    Perceptron,
    SearchedNetwork,
    SiomauPerceptron,
    SuperposedNetworks,
    WeightlessNetwork,
)
from ketlearn.neuron._states import AltaiskyPerceptron, DotArray
from ketlearn.neuron._untrained import DissipativeGate, EntangledNetwork, MeasuredWalk, RAMNetwork

__all__ = [
    "AltaiskyPerceptron",
    "DissipativeGate",
    "DotArray",
    "DotNetwork",
    "EntangledNetwork",
    "MeasuredWalk",
    "MultiLevelNetwork",
    "Perceptron",
    "RAMNetwork",
    "SearchedNetwork",
    "SiomauPerceptron",
    "SuperposedNetworks",
    "WeightlessNetwork",
]
