"""What a Posterior keeps of its Problem, so that it can be labelled, compared and redrawn by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import built_in
from friedmann.cosmology.nesting import contains_lcdm
from friedmann.cosmology.parts.inflation.part import Inflation
from friedmann.datasets.catalogue import CATALOGUE, SHEAR
from friedmann.datasets.dataset import Dataset, Panel
from friedmann.datasets.loading import catalogue_name
from friedmann.datasets.overlap import rows_of
from friedmann.errors import unknown_name
from friedmann.inference.methods import method_citations, method_title
from friedmann.inference.posterior import Posterior
from friedmann.parameters.priors import Prior, parse_prior
from friedmann.problem.identities import data_identity, is_code, model_identity
from friedmann.problem.problem import Problem
from friedmann.report import curves
from friedmann.report.json_values import plain


@dataclass(frozen=True)
class DataRecord:
    """One dataset of a fit. `hash` is that of its numbers, and `objects` are the samples that it measures.

    `names` are those of its supernovae, or None where the catalogue has them. `identity` is that of data
    whose χ² is the user's code.
    """

    name: str
    points: int
    hash: str
    objects: Sequence[str]
    title: str = ""
    citations: Sequence[str] = ()
    names: Sequence[str] | None = ()
    identity: str = ""

    @property
    def shown(self) -> str:
        return self.title or self.name

    @property
    def uncut(self) -> str:
        """The name in the catalogue of the whole dataset; empty for the user's own."""
        return catalogue_name(self.name) if self.citations else ""

    @property
    def shown_uncut(self) -> str:
        return CATALOGUE[self.uncut].source.title if self.uncut not in ("", self.name) else self.shown


@dataclass(frozen=True)
class Record:
    """`Posterior.record`, typed. It is empty for a result that has no Problem, such as a simulator's.

    Attributes:
        priors: As `--prior` takes them.
        calibrations: The sampled parameters of CMB instruments and shear surveys, and a model's latent ones.
        spectra, growth: Whether the data needed them.
        not_nested: For a user's model: why Wilks' theorem fails against flat ΛCDM; empty if it holds.
        stamp: The model's identity.
        outside: Whether it is someone else's chain, of which only the samples are known.
        panels: The words of each Panel, and the number of its dataset. Its arrays are among the curves.
    """

    model: str = ""
    title: str = ""
    description: str = ""
    citations: Sequence[str] = ()
    data: Sequence[DataRecord] = ()
    priors: Mapping[str, str] = field(default_factory=dict)
    constraints: Sequence[str] = ()
    calibrations: Sequence[str] = ()
    spectra: bool = False
    growth: bool = False
    method: str = ""
    method_citations: Sequence[str] = ()
    not_nested: str | None = None
    panels: Sequence[Mapping[str, Any]] = ()
    stamp: str = ""
    statements: Sequence[str] = ()
    formulas: Sequence[str] = ()
    outside: bool = False

    @property
    def has_shear(self) -> bool:
        return any(data.name.partition(":")[0] in SHEAR for data in self.data)

    @classmethod
    def of(cls, posterior: Posterior) -> "Record":
        data = [DataRecord(**each) for each in posterior.record.get("data", ())]
        return cls(**{**posterior.record, "data": data})

    @property
    def model_title(self) -> str:
        return self.title or self.model

    @property
    def data_title(self) -> str:
        return " + ".join(data.shown for data in self.data)

    @property
    def hashes(self) -> tuple[str, ...]:
        return tuple(sorted(data.identity or data.hash for data in self.data))

    @property
    def prior(self) -> dict[str, Prior]:
        return {name: parse_prior(text) for name, text in self.priors.items()}


def built_in_model(posterior: Posterior, given: Model | None = None) -> Model | None:
    """The run's model, or the one that is `given` for it, with the parts that its parameters switched on."""
    model = given or built_in(posterior.model)
    return model and model.as_fitted(posterior.labels)


def stored_panels(posterior: Posterior) -> list[tuple[DataRecord, Panel]]:
    """The data beside the best fit."""
    record, panels = Record.of(posterior), []
    for number, words in enumerate(record.panels):
        arrays = dict(zip(_PANEL_ARRAYS, posterior.curves[f"panel/{number}"], strict=True))
        panels.append((record.data[words["data"]], Panel(**{n: words[n] for n in _PANEL_WORDS}, **arrays)))
    return panels


_PANEL_ARRAYS = ("x", "measured", "sigma", "predicted")
_PANEL_WORDS = ("x_label", "y_label", "log_x", "quantity")


def _data_record(dataset: Dataset) -> DataRecord:
    facts, names = dataset.facts, cast(Sequence[str] | None, ())
    if hasattr(dataset, "load_names"):
        names = None if catalogue_name(facts.name) and facts.citations else list(dataset.load_names())
    objects, code = sorted(facts.objects), data_identity(dataset).digest if is_code(dataset) else ""
    return DataRecord(
        facts.name, facts.points, facts.fingerprint, objects, facts.title, facts.citations, names, code
    )


def _best_fit_curves(problem: Problem, posterior: Posterior) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    """Panels and smooth curves at the best fit, or at the posterior mean for a method that finds none."""
    values = posterior.best_fit or {name: posterior[name].mean for name in problem.names}
    best = problem.predictions(np.array([[values[name] for name in problem.names]]))
    words: list[dict[str, Any]] = []
    z = problem.z_max * np.linspace(0.02, 1, 200) ** 2
    arrays = {"best/z": z}
    with np.errstate(all="ignore"):
        for number, dataset in enumerate(problem.datasets):
            for panel in dataset.panels(best):
                if panel.quantity not in ("", *curves.OBSERVABLES):
                    raise unknown_name(
                        f"quantity of a panel of {dataset.facts.name}:", panel.quantity, curves.OBSERVABLES
                    )
                columns = np.array([getattr(panel, name) for name in _PANEL_ARRAYS], dtype=float)
                arrays[f"panel/{len(words)}"] = columns[:, np.argsort(panel.x, kind="stable")]
                words.append({"data": number, **{name: getattr(panel, name) for name in _PANEL_WORDS}})
                if panel.quantity:
                    arrays[f"best/{panel.quantity}"] = curves.observable(best, panel.quantity, z)[0]
    return words, arrays


def with_record(problem: Problem, posterior: Posterior) -> Posterior:
    """The posterior with its `record`, its `curves` and the remarks of its model and data."""
    if posterior.record:
        return posterior
    model, needs = problem.model, problem.requirements
    panels, arrays = _best_fit_curves(problem, posterior)
    if posterior.weights is not None:
        universes = curves.drawn_universes(model, posterior)
        z = curves.redshifts(curves.covering_redshift(universes[np.arange(200)], problem.z_max))
        arrays |= curves.history_arrays(universes, z, needs.growth)
    arrays |= {f"rows/{number}": rows_of(dataset) for number, dataset in enumerate(problem.datasets)}
    instruments = [dataset.facts for dataset in problem.datasets if dataset.facts.requirements.solver]
    medians = {name: posterior[name].median for name in problem.names}
    if (inflation := model.part(Inflation)) and inflation in model.parts_for(needs.predictions):
        arrays["track"] = inflation.track({**problem.space.fixed, **medians}, np.linspace(50, 60, 11))
    record = Record(
        model.name,
        model.title,
        model.description,
        model.citations,
        [_data_record(dataset) for dataset in problem.datasets],
        {name: str(prior) for name, prior in problem.space.priors.items()},
        [constraint.description for constraint in problem.space.constraints],
        [*(name for facts in instruments if facts.citations for name in facts.parameters), *model.latent],
        spectra=needs.solver,
        growth=needs.growth,
        method=method_title(posterior),
        method_citations=method_citations(posterior.method),
        not_nested=None
        if posterior.model
        else contains_lcdm(model, problem.space, medians, needs.predictions),
        panels=panels,
        stamp=model_identity(model).stamp,
        statements=[p.statement for p in model.parts if p.statement and (needs.solver or needs.growth)],
        formulas=model.formulas,
    )
    remarks = [*model.remarks, *(r for d in problem.datasets for r in d.facts.remarks), *posterior.remarks]
    return replace(
        posterior, record=plain(asdict(record)), curves=arrays, remarks=tuple(dict.fromkeys(remarks))
    )


def record_from_summary(posterior: Posterior, summary: Mapping[str, Any]) -> dict[str, Any]:
    """What a run folder of format 1 says of its Problem."""
    if not summary.get("data"):
        return {}
    model = built_in_model(posterior)
    record = Record(
        summary["model"],
        model.title if model else "",
        summary["description"],
        model.citations if model else (),
        [DataRecord(**data) for data in summary["data"]],
        summary["priors"],
        summary["constraints"],
        spectra=posterior.solver_calls is not None,
        method=method_title(posterior),
        method_citations=method_citations(posterior.method),
    )
    return dict(plain(asdict(record)))
