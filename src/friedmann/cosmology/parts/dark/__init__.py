"""The dark sector: species with linear equations of their own, and their couplings to dark matter."""
