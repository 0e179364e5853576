"""How neutrinos and baryonic feedback lower the matter power spectrum.

It needs the Boltzmann solver. The posterior from cosmic shear is
`fr.fit("lcdm", ["des-y3-shear", "kids-1000-shear"])`.
"""

import friedmann as fr

if __name__ == "__main__":
    plain = fr.matter_power("lcdm", k=1.0, nonlinear=True)
    for cause, values in (("Neutrinos", {"m_nu": 0.3}), ("Baryons", {"log10_T_AGN": 7.8})):
        ratio = fr.matter_power("lcdm", values, k=1.0, nonlinear=True) / plain
        print(f"{cause} leave {ratio.item():.3f} of the power at k = 1/Mpc.")
