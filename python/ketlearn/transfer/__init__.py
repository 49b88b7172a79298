"""Transfer learning: a new head is trained on a truncated, frozen, pretrained network.

A classical backbone needs ``pip install ketlearn[transfer]``.
"""

from ketlearn.transfer._classifier import TransferClassifier

__all__ = ["TransferClassifier"]
