"""Supernovae whose absolute magnitude drifts with redshift, tested against the BAO's distances."""

import numpy as np

import friedmann as fr


def drifting(z, drift):
    magnitudes = drift * np.log10(1 + z)
    return 10 ** (magnitudes / 5)


model = fr.load_model("lcdm").with_luminosity(drifting, applies_to="supernovae", drift=fr.Uniform(-2, 2))

if __name__ == "__main__":
    print(fr.fit(model, ["desi-dr2", "union3"]))
