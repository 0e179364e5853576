"""From a dark-energy idea to a figure, a table and a Bayes factor.

Run it with `python examples/emergent.py`, or fit the model alone with
`friedmann fit --model examples/emergent.py:emergent --data desi-dr2 --data union3`.
"""

import numpy as np

import friedmann as fr


@fr.dark_energy(delta=fr.Uniform(-3, 3))
def emergent(z, delta):
    """Dark energy that emerges at late times; delta = 0 is a cosmological constant."""
    return 1 - np.tanh(delta * np.log10(1 + z))


if __name__ == "__main__":
    data = ["desi-dr2", "union3"]
    fr.fit("lcdm", data, out="runs/lcdm")
    delta = fr.fit(emergent, data, out="runs/emergent")["delta"]
    (ranking,) = fr.compare("runs/lcdm", "runs/emergent").rankings
    print(f"delta = {delta.mean:.2f} +- {delta.sd:.2f}, ln B = {ranking.log_bayes_factor:.2f} against lcdm")
    print("The figures, table.tex and references.bib are in runs/emergent.")
