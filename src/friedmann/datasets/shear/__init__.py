"""Cosmic shear: from P(k, z) to the correlations that surveys measure."""
