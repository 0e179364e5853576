"""From a model to CMB spectra: the CLASS build, its workers and the emulator."""
