"""One rule finds a repeated measurement in any kind of table, in the catalogue and in a prior."""

import numpy as np
import pytest

import friedmann as fr

Z, VALUES = [0.45, 0.45, 0.45, 0.95], np.array([11.7432, 23.3518, 0.4713, 22.0461])
SIGMA, QUANTITIES = np.array([0.2114, 0.6127, 0.0412, 0.4108]), ["DM", "DH", "fsigma8", "DM"]


def refused(first, second, reason="of their rows"):
    for pair in [first, second], [second, first]:
        with pytest.raises(fr.InputError, match=f"cannot be combined.*{reason}"):
            fr.define("lcdm", pair)


def test_a_reprint_is_found_whatever_else_its_table_holds():
    full = fr.bao_data(Z, VALUES, SIGMA, quantity=QUANTITIES)
    refused(full, fr.bao_data(Z, VALUES.round(2), SIGMA.round(2), quantity=QUANTITIES))
    refused(full, fr.bao_data(Z[:2], VALUES[:2], SIGMA[:2], quantity=QUANTITIES[:2]))
    refused(full, fr.growth_data([0.45, 1.2], [0.47, 0.4], [0.04, 0.1]))
    refused(full, fr.bao_data([0.45], [1735 / 147.78], [31 / 147.78], quantity="DM"))
    z, mu = np.array([0.10312, 0.50277, 0.91046]), np.array([38.3871, 42.2519, 43.8733])
    refused(fr.supernova_data(z, mu, 0.15, scatter="s"), fr.supernova_data(z.round(3), mu.round(2), 0.18))


@pytest.mark.parametrize("name", ["sdss-bao", "sdss-rsd", "desi-dr2", "gold-2018", "chronometers"])
def test_each_row_of_the_catalogue_is_found_as_a_paper_prints_it(data_folder, name):
    data = fr.load_dataset(name)
    for z, value, sigma, quantity in zip(data.z, data.measured, data.sigma, data.quantities, strict=True):
        row = [round(z, 2)], [round(value, 2)], [round(sigma, 2)]
        refused(data, fr.hubble_data(*row) if quantity == "H" else fr.bao_data(*row, quantity=quantity))


def test_independent_surveys_are_not_refused():
    rng, real = np.random.default_rng(1), fr.load_dataset("chronometers")
    for row in real.measured + real.noise.draw(40, rng):
        fr.define("lcdm", [real, fr.hubble_data(real.z, row.round(4), real.sigma)])
    z = rng.uniform(0.1, 1, (2, 1500))
    mu = 44 + 5 * np.log10(z) + rng.normal(0, 0.15, z.shape)
    fr.define(
        "lcdm", [fr.supernova_data(z[0].round(3), mu[0].round(2), 0.15), fr.supernova_data(z[1], mu[1], 0.15)]
    )
    fr.define("lcdm", [fr.hubble_data(real.z, 70 * np.exp(real.z / 2), error) for error in (1, 1.5)])


@pytest.mark.parametrize(
    ("data", "name", "prior", "source"),
    [
        ("pantheon+sh0es", "H0", "73.04+-1.04", "sh0es"),
        ("pantheon+sh0es", "M_B", "-19.253+-0.027", "sh0es"),
        ("sh0es", "H0", "73+-1", "sh0es"),
        ("sh0es", "H0", "70.4+-1.9", "cchp"),
        ("bbn", "omega_b", "0.02218+-0.00055", "bbn"),
        ("planck-early", "r_d", "147.09+-0.26", "planck"),
        ("planck-early", "omega_b", "0.02237+-0.00015", "planck-distance"),
    ],
)
def test_a_prior_with_a_dataset_s_numbers_is_that_dataset(data_folder, data, name, prior, source):
    with pytest.raises(fr.InputError, match=f"and the prior on {name} .* the result of {source},"):
        fr.define("lcdm", data, priors={name: prior})


def test_other_priors_stand(data_folder):
    for data, prior in ("pantheon+", "73.04+-1.04"), ("sh0es", "70+-2"), ("sh0es", "67.36+-0.54"):
        fr.define("lcdm", [data, "chronometers"], priors={"H0": prior})


def test_h0_among_a_table_s_rows_is_that_dataset(data_folder):
    refused("pantheon+sh0es", fr.hubble_data([0, 0.5], [73.04, 90], [1.04, 5]), "the result of sh0es")
