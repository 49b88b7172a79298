"""k-means and k-medians with quantum subroutines. They share one Lloyd loop, and ``KMeans``' parameters."""

from ketlearn.cluster._bounded import DeltaKMeans, QMeans
from ketlearn.cluster._measured import CentroidFreeKMeans, OverlapKMeans
from ketlearn.cluster._medians import QuantumKMedians

__all__ = ["CentroidFreeKMeans", "DeltaKMeans", "OverlapKMeans", "QMeans", "QuantumKMedians"]
