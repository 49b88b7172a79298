"""Deep models: the two quantum convolutional networks, and networks of unitary neurons."""

from ketlearn.deep._conv_pool import ConvPoolClassifier, phase_recognition, recognise_phase
from ketlearn.deep._sampled import SampledConv
from ketlearn.deep._unitary import BellPair, Dephase, UnitaryNetwork

__all__ = [
    "BellPair",
    "ConvPoolClassifier",
    "Dephase",
    "SampledConv",
    "UnitaryNetwork",
    "phase_recognition",
    "recognise_phase",
]
