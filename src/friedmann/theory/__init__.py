"""The step between models and data: what a dataset requires, and the predictions that it is given.

Only this step knows whether a prediction is a quadrature, an ODE, CLASS or an emulator.
"""

from friedmann.theory.predictions import Boltzmann, Predictions, SolverOutput
from friedmann.theory.requirements import SPECTRUM_NAMES, Requirements, Windows

__all__ = ["SPECTRUM_NAMES", "Boltzmann", "Predictions", "Requirements", "SolverOutput", "Windows"]
