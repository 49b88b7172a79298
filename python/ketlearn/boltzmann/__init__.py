"""Boltzmann machines, classical and quantum, and annealing."""

from ketlearn.boltzmann._anneal import Annealed, anneal
from ketlearn.boltzmann._machine import Averages, BoltzmannMachine

__all__ = ["Annealed", "Averages", "BoltzmannMachine", "anneal"]
