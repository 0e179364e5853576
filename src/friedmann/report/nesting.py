from friedmann.cosmology import nesting
from friedmann.cosmology.nesting import at_edge as at_edge


def contains_lcdm(model, space, posterior, growth):
    asked = {"distances", *["growth"] * growth, *["spectra"] * ("logA" in {*space.names, *space.fixed})}
    return nesting.contains_lcdm(model, space, {n: posterior[n].median for n in space.names}, asked)
