"""Szegedy's quantum walk on a graph, search with it, quantum PageRank, and open quantum walks."""

from ketlearn.graph._open import OpenWalk
from ketlearn.graph._pagerank import PageRank, pagerank
from ketlearn.graph._walk import SzegedyWalk, WalkSearch

__all__ = ["OpenWalk", "PageRank", "SzegedyWalk", "WalkSearch", "pagerank"]
