"""f(R) gravity with the Compton wavelength B0: a third more force on small scales, and none on light.

It needs the Boltzmann solver. The posterior is `fr.fit(fifth_force, ["planck", "planck-lensing"])`.
"""

import friedmann as fr


def mu(z, k, H0, B0):
    inside = B0 / 2 * (k * 299792.458 / H0) ** 2 / (1 + z) ** 4
    return (1 + 4 * inside / 3) / (1 + inside)


fifth_force = fr.load_model("lcdm").with_gravity(mu, Sigma=lambda z: 1, B0=fr.Uniform(0, 1))

if __name__ == "__main__":
    print(fr.spectrum(fifth_force, {"B0": 0.01}))
