"""Emulators of CLASS: the shipped one, the correction that a fit learns, and one for a box of parameters."""
