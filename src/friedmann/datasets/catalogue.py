"""The datasets by name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from friedmann.datasets.cmb import act, b_modes, joint_lensing, lensing, low_ell, planck
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.distance_priors import bbn, planck_distance, planck_early
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.power_summaries import desi_forest
from friedmann.datasets.shear import likelihood as shear
from friedmann.datasets.shear.tables import FILES as SHEAR_FILES
from friedmann.datasets.surveys import candle_samples, galaxies, geometric, supernova_samples
from friedmann.datasets.surveys.ladder import distance_ladder
from friedmann.errors import InputError


@dataclass(frozen=True)
class Entry:
    """A named dataset. `files` are the keys of `downloads()` that it reads."""

    source: Provenance
    description: str
    build: Callable[[Provenance], Dataset]
    files: tuple[str, ...] = ()


# What datasets can share.
_GALAXIES = frozenset({"the chronometer galaxies"})
_SDSS_VOLUME = frozenset({"the volume that both SDSS and DESI survey, with many of its galaxies"})
_DES_SKY = frozenset({"the sky that both DES and DESI survey"})
_DESI_GALAXIES = frozenset({"DESI's galaxies and quasars"}) | _SDSS_VOLUME | _DES_SKY
_FORESTS = frozenset({"DESI's Lyman-α forests"})
_DESI = _DESI_GALAXIES | _FORESTS
_DES_SHAPES = frozenset({"the shapes of DES's galaxies"})
_SDSS = frozenset({"SDSS's galaxies and quasars"})
_GROWTH_RATES = frozenset({"the growth rate in the volume that both SDSS and DESI survey"})
_FULL_SHAPE = _DESI_GALAXIES | _GROWTH_RATES
_SUPERNOVAE = frozenset({"nearby supernovae"})
_MASER = frozenset({"the megamaser of NGC 4258"})
_LADDER = frozenset({"the anchors and calibrating supernovae of the distance ladder"}) | _MASER
_CMB = frozenset({"the CMB's temperature and polarisation on the same sky"})
_LENSES = frozenset({"the lensing of the CMB on the same sky"})

_PANTHEON = ("Scolnic2022", "Brout2022")
_EBOSS = (
    "Alam2021",
    "Alam2017",
    "Bautista2021",
    "GilMarin2020",
    "deMattia2021",
    "Hou2021",
    "Neveux2020",
    "duMasdesBourboux2020",
)
# Any fit to spectra or lensing uses CLASS and HMcode.
_SOLVER = ("Blas2011", "Mead2021")
_ACT = ("Louis2025", "Pagano2020")
_ACT_LENSING = ("Qu2024", "Madhavacheril2024")


def _downloaded(source: Provenance, description: str, release: supernova_samples.Release) -> Entry:
    return Entry(source, description, partial(supernova_samples.downloaded, release=release), release.files)


_CHRONOMETERS = (
    Entry(
        Provenance("chronometers", _GALAXIES, title="Chronometers"),
        "31 H(z) from cosmic chronometers, with correlated systematics on the 15 D4000 points",
        galaxies.chronometers,
    ),
    Entry(
        Provenance("chronometers-2023", _GALAXIES, title="Chronometers (2023)"),
        "33 H(z): adds z = 0.75 and 1.26, and the total error at z = 0.47",
        galaxies.chronometers,
    ),
)
_CLUSTERING = (
    Entry(
        Provenance("desi-dr1", _DESI, ("DESI2024VI",), title="DESI DR1"),
        "12 BAO distances from DESI DR1",
        galaxies.desi,
    ),
    Entry(Provenance("desi-dr2", _DESI, title="DESI DR2"), "13 BAO distances from DESI DR2", galaxies.desi),
    Entry(
        Provenance("desi-dr2-lya", _DESI, title="DESI DR2 (Lyα full shape)"),
        "DESI DR2, with the 2026 full-shape Lyα distances at z = 2.33",
        galaxies.desi_with_forest,
    ),
    Entry(
        Provenance("sdss-bao", _SDSS | _SDSS_VOLUME, (*_EBOSS, "Ross2015"), title="SDSS BAO"),
        "14 BAO distances from SDSS, BOSS and eBOSS, z = 0.15 to 2.33",
        galaxies.sdss_bao,
        (galaxies.MGS, galaxies.ELG, *galaxies.FOREST),
    ),
    Entry(
        Provenance("des-y6-bao", _DES_SKY, ("DES2024BAO",), title="DES Y6 BAO"),
        "The angular BAO at z = 0.85 from six years of DES",
        galaxies.des_y6_bao,
        (galaxies.DES_Y6,),
    ),
    Entry(
        Provenance("sdss-rsd", _SDSS | _SDSS_VOLUME, (*_EBOSS, "Howlett2015"), title="SDSS BAO+RSD"),
        "15 BAO distances and 6 fσ8 from SDSS, BOSS and eBOSS",
        galaxies.sdss_rsd,
        galaxies.FOREST,
    ),
    Entry(
        Provenance("gold-2018", _SDSS | _GROWTH_RATES, title="Gold-2018 fσ₈"),
        "22 fσ8 from many surveys, with the Alcock-Paczynski correction",
        galaxies.gold_2018,
    ),
)
_SAMPLES = (
    _downloaded(
        Provenance("pantheon+", _SUPERNOVAE, _PANTHEON, title="Pantheon+"),
        "1590 supernova light curves at z > 0.01",
        supernova_samples.PANTHEON,
    ),
    _downloaded(
        Provenance(
            "pantheon+sh0es", _SUPERNOVAE | _LADDER, (*_PANTHEON, "Riess2022"), title="Pantheon+SH0ES"
        ),
        "Pantheon+ with 77 Cepheid calibrators; measures H0 and M_B",
        supernova_samples.PANTHEON_SH0ES,
    ),
    Entry(
        Provenance("union3", _SUPERNOVAE, ("Rubin2023",), title="Union3"),
        "The Union3 supernovae, at 22 redshift nodes",
        supernova_samples.union,
    ),
    Entry(
        Provenance("union3.1", _SUPERNOVAE, ("Rubin2023", "Rubin2026"), title="Union3.1"),
        "Union3 with new host masses and two populations (UNITY1.8)",
        supernova_samples.union,
    ),
    _downloaded(
        Provenance("des-y5", _SUPERNOVAE, ("DES2024SN",), title="DES-SN5YR"),
        "1829 supernovae: the original DES five-year sample",
        supernova_samples.DES_Y5,
    ),
    _downloaded(
        Provenance("des-dovekie", _SUPERNOVAE, ("Popovic2025",), title="DES-Dovekie"),
        "1820 supernovae: the recalibrated DES five-year sample",
        supernova_samples.DOVEKIE,
    ),
)
_DISTANCES = (
    Entry(
        Provenance("h0licow", citations=("Wong2020",), title="H0LiCOW"),
        "The time-delay distances of 6 lensed quasars; measures H0",
        geometric.h0licow,
    ),
    Entry(
        Provenance("megamasers", _MASER, ("Pesce2020",), title="Megamasers"),
        "Geometric distances to 6 galaxies with water masers; measures H0",
        geometric.megamasers,
    ),
    Entry(
        Provenance("gw170817", citations=("Abbott2017", "Abbott2019"), title="GW170817"),
        "H0 from the standard siren with a known host",
        geometric.gw170817,
    ),
    Entry(
        Provenance("grb-a118", citations=("Khadka2021",), title="GRB A118"),
        "118 gamma-ray bursts to z = 8.2, with Amati's relation fitted",
        candle_samples.gamma_ray_bursts,
    ),
    Entry(
        Provenance("hii-galaxies", citations=("GonzalezMoran2021", "Kelly2007"), title="HII galaxies"),
        "181 HII galaxies to z = 2.5 and 36 anchors, with their relation and scatter fitted",
        candle_samples.hii_galaxies,
        (candle_samples.HII_GALAXIES,),
    ),
    Entry(
        Provenance("quasars", citations=("Lusso2020",), title="Quasars"),
        "2421 quasars to z = 7.5, from their X-ray and UV fluxes; they disagree with other data",
        candle_samples.quasars,
        (candle_samples.QUASARS,),
    ),
)
_SPECTRA = (
    *(
        Entry(
            Provenance(name, _CMB, ("Planck2018V", *_SOLVER), title=f"Planck {title}"),
            description,
            partial(planck.planck, polarisation="TE" in title, low_ell="lowE" in title),
            planck.PLIK_LITE + ((low_ell.COMMANDER, low_ell.SIMALL) if "lowE" in title else ()),
        )
        for name, title, description in (
            ("planck", "TT,TE,EE+lowE", "Planck 2018 spectra: plik_lite TT, TE, EE, Commander and SimAll"),
            ("planck-tt", "TT+lowE", "plik_lite TT, Commander and SimAll"),
            ("planck-high-ell", "plik_lite TT,TE,EE", "plik_lite alone (ℓ ≥ 30); tau needs a prior"),
            ("planck-tt-high-ell", "plik_lite TT", "plik_lite TT alone (ℓ ≥ 30); tau needs a prior"),
        )
    ),
    Entry(
        Provenance("act", _CMB, (*_ACT, *_SOLVER), title="ACT DR6"),
        "ACT DR6 spectra to ℓ = 6325, with Planck's low-ℓ EE from SRoll2",
        act.act,
        (*act.ACT_LITE, low_ell.SROLL2),
    ),
    Entry(
        Provenance("p-act", _CMB, (*_ACT, "Planck2018V", *_SOLVER), title="P-ACT"),
        "ACT DR6 with Planck's larger scales, Commander and SRoll2",
        act.p_act,
        (*act.ACT_LITE, *planck.PLIK_LITE, low_ell.COMMANDER, low_ell.SROLL2),
    ),
)
_LENSING = (
    *(
        Entry(
            Provenance(name, _LENSES, (citation, *_SOLVER), title=f"Planck {release} lensing"),
            f"9 band powers of CMB lensing from Planck {release}",
            partial(lensing.planck_lensing, stem=stem),
            lensing.planck_files(stem),
        )
        for name, release, citation, stem in (
            ("planck-lensing", "2018", "Planck2018VIII", lensing.PLANCK_2018),
            ("planck-pr4-lensing", "PR4", "Carron2022", lensing.PLANCK_PR4),
        )
    ),
    *(
        Entry(
            Provenance(
                f"{'-'.join(instruments).lower()}-lensing",
                _LENSES,
                (*_ACT_LENSING, *citations, *_SOLVER),
                title=f"{'+'.join(instruments)} lensing",
            ),
            description,
            partial(joint_lensing.joint_lensing, instruments=instruments),
            joint_lensing.files(instruments),
        )
        for instruments, citations, description in (
            (("ACT",), (), "10 band powers of CMB lensing from ACT DR6"),
            (("ACT", "Planck"), ("Carron2022",), "ACT DR6 and Planck PR4 lensing, with their covariance"),
            (
                ("ACT", "Planck", "SPT"),
                ("Carron2022", "Ge2025", "Qu2025"),
                "ACT DR6, Planck PR4 and SPT-3G lensing, with their covariance",
            ),
        )
    ),
)
_DES_SHEAR = ("DESKiDS2023", "Amon2022", "Secco2022")
_STRUCTURE = (
    Entry(
        Provenance("des-y3-shear", _DES_SHAPES, (*_DES_SHEAR, *_SOLVER), title="DES Y3 shear"),
        "273 correlations of cosmic shear from three years of DES",
        shear.des,
        SHEAR_FILES,
    ),
    Entry(
        Provenance(
            shear.LINEAR, _DES_SHAPES, (*_DES_SHEAR, *shear.LINEAR_CITATIONS), title=shear.LINEAR_TITLE
        ),
        "Those of them on linear scales, for models that HMcode does not describe",
        shear.des,
        SHEAR_FILES,
    ),
    Entry(
        Provenance(
            "kids-1000-shear", citations=("DESKiDS2023", "Asgari2021", *_SOLVER), title="KiDS-1000 shear"
        ),
        "75 COSEBIs of cosmic shear from KiDS-1000",
        shear.kids,
        SHEAR_FILES,
    ),
    Entry(
        Provenance("desi-dr1-shapefit", _FULL_SHAPE, ("Blas2011",), title="DESI DR1 ShapeFit"),
        "12 distances and 6 growth rates from the full shape of DESI DR1's clustering",
        galaxies.shapefit,
    ),
    Entry(
        Provenance("desi-dr1-shapefit-bao", _FULL_SHAPE, ("Blas2011",), title="DESI DR1 ShapeFit+BAO"),
        "The same, fitted together with the reconstructed BAO",
        galaxies.shapefit,
    ),
    Entry(
        Provenance("desi-lya-power", _FORESTS, ("ChavesMontero2026", "Blas2011"), title="DESI Lyα power"),
        "The amplitude and slope of P(k) at z = 3 and k = 0.7/Mpc, from DESI DR1's Lyα forest",
        desi_forest,
    ),
)
_SUMMARIES = (
    Entry(
        Provenance("sh0es", _LADDER, ("Riess2022",), title="SH0ES"),
        "H0 = 73.04 ± 1.04 from Cepheids and supernovae",
        partial(distance_ladder, value=73.04, sigma=1.04),
    ),
    Entry(
        Provenance("cchp", _LADDER, ("Freedman2024",), title="CCHP"),
        "H0 = 70.39 ± 1.94 from the tip of the red giant branch and supernovae",
        partial(distance_ladder, value=70.39, sigma=1.94),
    ),
    Entry(
        Provenance("bbn", citations=("Schoeneberg2024",), title="BBN"),
        "omega_b = 0.02218 ± 0.00055 from nucleosynthesis; BAO then use the model's own r_d",
        bbn,
    ),
    Entry(
        Provenance("bk18", citations=("BICEPKeck2021",), title="BK18"),
        "BICEP/Keck's B modes to 2018, summarised as a likelihood of r: r < 0.036",
        b_modes.bk18,
    ),
    Entry(
        Provenance("planck-distance", _CMB, ("Planck2018VI", "Chen2019"), title="Planck distance priors"),
        "Planck 2018 compressed to R, l_A and omega_b; needs no Boltzmann solver",
        planck_distance,
    ),
    Entry(
        Provenance("planck-early", _CMB, ("Lemos2023", "DESI2025II"), title="Planck early-time prior"),
        "Planck compressed to theta_star, omega_b and omega_b + omega_cdm, whatever happens at late times",
        planck_early,
    ),
)
CATALOGUE = {
    entry.source.name: entry
    for entry in (
        *_CHRONOMETERS,
        *_CLUSTERING,
        *_SAMPLES,
        *_DISTANCES,
        *_SPECTRA,
        *_LENSING,
        *_STRUCTURE,
        *_SUMMARIES,
    )
}
SHEAR = {name for name, entry in CATALOGUE.items() if entry.files == SHEAR_FILES}
DEFAULT_DATA = "chronometers"


def unknown_dataset(text: str) -> InputError:
    """The error suggests the nearest name or title, whatever its case and punctuation."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower().replace("plus", ""))

    names = {plain(entry.source.title): name for name, entry in CATALOGUE.items()}
    names |= {plain(name): name for name in CATALOGUE}
    longer = [name for name in names if name.startswith(plain(text))]
    nearest = get_close_matches(plain(text), longer, n=1) or get_close_matches(plain(text), names, n=1)
    hint = "".join(f" Did you mean {names[match]!r}?" for match in nearest)
    return InputError(f"Unknown dataset or file {text!r}.{hint} Choose from: {', '.join(CATALOGUE)}.")


def instead(first: str, second: str) -> str:
    """What to use in place of two datasets that overlap."""
    pair = {first, second}
    if "act" in pair and pair & {"planck", "planck-tt", "planck-high-ell", "planck-tt-high-ell"}:
        return "Use p-act, which cuts Planck where ACT takes over."
    if "act-lensing" in pair and pair & {"planck-lensing", "planck-pr4-lensing"}:
        return "Use act-planck-lensing, which has their covariance."
    if pair == {"sdss-bao", "sdss-rsd"}:
        return "Use sdss-rsd alone, which holds the BAO too."
    if pair == {"desi-dr1", "desi-dr1-shapefit"}:
        return "Use desi-dr1-shapefit-bao, which has their covariance."
    return "Use one of them."
