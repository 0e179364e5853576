"""Cuts on the catalogue's data, against χ² from the public files with rows and columns struck out."""

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy.io import FortranFile

import friedmann as fr
from friedmann.datasets.catalogue import CATALOGUE
from friedmann.datasets.cuts import row_labels
from friedmann.datasets.loading import left_out_in_turn

POINT = {"Omega_m": 0.33, "hrd": 100.5, "sigma8": 0.8, "H0": 71, "M_B": -19.3}


def chi2(data):
    problem = fr.define("lcdm", data)
    point = [POINT.get(name, prior.from_unit(np.array(0.5))) for name, prior in problem.space.priors.items()]
    return problem.datasets[0].chi2(problem.predictions(np.array([point])))[0]


@pytest.mark.parametrize(
    ("data", "mean", "sd"), [("des-y5:z_min=0.1", 0.3195, 0.0234), ("desi-dr2:drop=LRG2", 0.3000, 0.0090)]
)
def test_the_referee_s_cuts(data_folder, data, mean, sd):
    posterior = fr.fit("lcdm", data)
    assert posterior["Omega_m"].mean == pytest.approx(mean, abs=0.05 * sd)
    assert posterior["Omega_m"].sd == pytest.approx(sd, rel=0.03)


def test_supernovae_of_one_survey(data_folder):
    stem = data_folder / "supernovae/pantheon_plus/Pantheon+SH0ES"
    table = np.genfromtxt(f"{stem}.dat", names=True, usecols=range(1, 9))
    kept = np.isin(table["IDSURVEY"], [1, 4]) & (table["zHD"] <= 0.6)
    covariance = np.fromfile(f"{stem}_STAT+SYS.cov", sep=" ")[1:].reshape(len(table), -1)[np.ix_(kept, kept)]
    distance = FlatLambdaCDM(70, 0.33).comoving_distance(table["zHD"][kept]).value
    r = table["m_b_corr"][kept] - 5 * np.log10((1 + table["zHEL"][kept]) * distance)
    precision = np.linalg.inv(covariance)
    direct = r @ precision @ r - (precision @ r).sum() ** 2 / precision.sum()
    assert chi2("pantheon+:z_max=0.6:only=SDSS,SNLS") == pytest.approx(direct, abs=1e-3)


def test_a_range_of_redshift_keeps_the_calibrators(data_folder):
    cut = fr.load_dataset("pantheon+sh0es", z_min=0.5)
    assert (cut.quantities == "calibrator").sum() == 77 and cut.z[cut.quantities == "magnitude"].min() > 0.5
    assert len(cut.load_names()) == cut.facts.points


@pytest.mark.parametrize(
    "name", ["desi-dr1", "desi-dr2-lya", "sdss-bao", "sdss-rsd", "h0licow", "megamasers"]
)
def test_independent_tracers_add_up_to_the_whole(data_folder, name):
    whole, *cuts = left_out_in_turn(f"{name}:drop=each")
    assert whole == name and len({fr.load_dataset(cut).facts.fingerprint for cut in cuts}) == len(cuts) > 4
    for cut in cuts:
        assert chi2(cut) + chi2(cut.replace("drop", "only")) == pytest.approx(chi2(name))


@pytest.mark.parametrize("name", ["gold-2018", "grb-a118"])
def test_the_two_sides_of_a_redshift_add_up(name):
    assert chi2(f"{name}:z_max=0.9") + chi2(f"{name}:z_min=0.9") == pytest.approx(chi2(name), abs=1e-3)


def test_correlated_rows_that_are_left_out_are_marginalised():
    whole, cut = fr.load_dataset("chronometers"), fr.load_dataset("chronometers", drop=["moresco2012"])
    kept = np.isin(whole.z, cut.z)
    covariance = np.linalg.inv(whole.noise.whitening.T @ whole.noise.whitening)[np.ix_(kept, kept)]
    r = cut.measured - FlatLambdaCDM(71, 0.33).H(cut.z).value
    assert kept.sum() == 23 and chi2(cut) == pytest.approx(r @ np.linalg.solve(covariance, r))


@pytest.fixture
def spectra():
    """Any smooth spectra serve: TT, TE, EE, BB and PP from ℓ = 2."""
    ell = np.arange(2, 9001)
    return np.outer([2000, 10, 0.03, 0.01, 1e-7], np.exp(-ell / 900) * (1.5 + np.cos(ell / 48)))


@pytest.mark.parametrize(
    ("cut", "low", "high", "count"),
    [("ell_min=800", 800, 3000, 3), ("ell_max=800", 0, 800, 3), ("only=TT", 0, 3000, 1)],
)
def test_planck_s_cuts(data_folder, spectra, cut, low, high, count):
    folder = data_folder / "planck2018/plik_lite"
    table, first, last, weights = (
        np.loadtxt(folder / f"{name}.dat") for name in ("cl_cmb_plik_v22", "blmin", "blmax", "bweight")
    )
    lower = np.tril(FortranFile(folder / "c_matrix_plik_v22.dat").read_reals().reshape(613, 613))
    ell, model = np.arange(30, 2509), []
    for spectrum, bins in zip(spectra, (215, 199, 199), strict=False):
        c_ell = spectrum[ell - 2] * 2 * np.pi / (ell * (ell + 1)) * weights[: len(ell)]
        model += [c_ell[int(a) : int(b) + 1].sum() for a, b in zip(first[:bins], last, strict=False)]
    kept = (table[:, 0] >= low) & (table[:, 0] <= high) & (np.arange(613) < (215 if count == 1 else 613))
    r = (table[:, 1] - np.array(model) / 1.002**2)[kept]
    direct = r @ np.linalg.solve((lower + np.tril(lower, -1).T)[np.ix_(kept, kept)], r)
    parts = fr.load_dataset(f"planck:{cut}").log_likelihoods(spectra, 1.002)
    assert -2 * parts.pop("plik_lite") == pytest.approx(direct, rel=1e-9)
    whole = fr.load_dataset("planck").log_likelihoods(spectra, 1.002)
    assert parts == ({name: whole[name] for name in ("Commander", "SimAll")} if high == 800 else {})


def test_a_cut_drops_the_calibrations_and_multipoles_that_it_no_longer_needs(data_folder):
    facts = fr.load_dataset("act", only="TT", ell_max=1500).facts
    assert list(facts.parameters) == ["A_act"] and facts.requirements.windows[0].ell_max < 1550
    assert (facts.name, facts.title) == ("act:ell_max=1500:only=TT", "ACT DR6 (ℓ ≤ 1500, TT only)")


def test_lensing_keeps_its_cut_beside_the_spectra(data_folder, spectra):
    planck = fr.load_dataset("planck")
    whole, cut = (fr.load_dataset(f"planck-lensing{x}").alongside([planck]) for x in ("", ":ell_min=45"))
    ((bands,),), noise = (part.bands for part in whole.parts), whole.parts[0].shape.noise
    named = dict(zip(("TT", "TE", "EE", "BB", "PP"), spectra, strict=True))
    r = (bands.model(lambda windows: windows.apply(named), {"A_planck": np.ones(())}) - bands.measured)[1:]
    covariance = np.linalg.inv(noise.whitening.T @ noise.whitening)[1:, 1:]
    assert -2 * cut.log_likelihood(spectra) == pytest.approx(r @ np.linalg.solve(covariance, r))


def test_other_cuts_are_other_data_and_still_overlap():
    specs = (
        "desi-dr2",
        "desi-dr2:z_min=0.001",
        "desi-dr2:drop=bgs",
        "desi-dr2:z_min=0.3",
        "desi-dr2:z_max=1",
    )
    whole, idle, dropped, ranged, other = (fr.load_dataset(spec).facts for spec in specs)
    assert (
        whole == idle and whole.fingerprint != dropped.fingerprint == ranged.fingerprint != other.fingerprint
    )
    with pytest.raises(fr.InputError, match="cannot be combined"):
        fr.define("lcdm", ["desi-dr2:drop=QSO", "desi-dr1"])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        *(
            (f"{name}:z_min=0.1", "is compressed")
            for name in ("union3", "planck-early", "sh0es", "des-y6-bao")
        ),
        ("planck-distance:ell_max=800", "is compressed"),
        ("planck:z_min=1", "has these cuts: ell_min, ell_max, only, drop"),
        ("gold-2018:drop=WiggleZ", "has these cuts: z_min, z_max"),
        ("planck:ell_min=10", "kept or left out together"),
        ("desi-dr2:drop=LRG4", "Did you mean 'LRG"),
        ("desi-dr2:drop=each", "friedmann grid"),
        ("desi-dr2:zmin=1", "Did you mean 'z_min'"),
        ("desi-dr2:z_min=low", "must be a number"),
        ("desi-dr2:z_min=3", "leaves nothing"),
        ("pantheon+sh0es:z_min=3", "leaves nothing"),
        ("pantheon+sh0es:only=SDSS", "no calibrators"),
        ("desy5:z_min=0.1", "Did you mean 'des-y5'"),
    ],
)
def test_a_cut_that_cannot_be_honoured_is_refused(data_folder, spec, message):
    with pytest.raises(fr.InputError, match=message):
        fr.load_dataset(spec)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_dataset_is_cut_as_its_rows_say_or_refuses(data_folder, name):
    whole = fr.load_dataset(name)
    if not (labels := row_labels(whole)):
        assert whole.facts.points <= 3 or name.startswith("union3")
        return
    if labels.keys() == {"tracer"}:
        cut = fr.load_dataset(name, only=labels["tracer"][0])
        assert cut.measured.tolist() == whole.measured[labels["tracer"] == labels["tracer"][0]].tolist()
        return
    key = "z" if "z" in labels else "ell"
    limit = max(np.nanquantile(labels[key], 0.3), 30 * (key == "ell"))
    cut = fr.load_dataset(name, **{f"{key}_max": limit + 1e-6})
    assert cut.facts.points == len(cut.measured) == (~(labels[key] > limit)).sum() < whole.facts.points
    assert cut.facts.requirements.solver or np.isfinite(chi2(cut))
