"""The parts of a model. `part.py` says what one declares, and `registry.py` lists them."""
