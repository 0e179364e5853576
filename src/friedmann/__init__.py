"""Write a cosmological model in Python, name the data, and get the checked table of your paper."""

import lazy_loader

# The public names are those of `__init__.pyi`. Each is imported on first use, so `--help` answers at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
