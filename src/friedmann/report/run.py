"""Writes a report into a run folder."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace

import jinja2
import tomli_w
from markupsafe import Markup

from friedmann.processes import Worker
from friedmann.report.chains import file_name, write_posterior
from friedmann.report.curves import stored_bands
from friedmann.report.figures.fit import fit_sections
from friedmann.report.figures.histories import history_csv
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.rendering import begin_rendering
from friedmann.report.folder import SUMMARY, RunFolder, writing
from friedmann.report.page import Block, Figure, Report, Section, Table
from friedmann.report.record import with_record
from friedmann.report.summary import summarise
from friedmann.report.tables import effort_table, intervals_table, results_table, setup_section
from friedmann.report.text.bibliography import bibtex
from friedmann.report.text.cells import as_html
from friedmann.report.text.latex import latex_tables
from friedmann.report.text.paragraph import cited_keys, methods_paragraph


def _page(images: Mapping[str, tuple[bytes, bytes]]) -> jinja2.Template:
    """By the time that it is rendered, `images` must hold each figure's PDF and SVG, by its name."""

    def image(figure: Figure) -> dict[str, str]:
        svg = base64.b64encode(images[figure.name][1]).decode()
        return {"pdf": f"{file_name(figure.name)}.pdf", "svg": svg}

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("friedmann.report", "text"), autoescape=True, trim_blocks=True
    )
    pages.filters |= {"cell": lambda cell: Markup(as_html(cell)), "image": image}
    pages.tests |= {"table": lambda block: isinstance(block, Table)}
    return pages.get_template("report.html.jinja")


def _texts(report: Report, headline: Sequence[Block], sections: Sequence[Section]) -> dict[str, str]:
    """The files that go into a paper."""
    blocks = [*headline, *(block for section in sections for block in section.content)]
    tables = [block for block in blocks if isinstance(block, Table)]
    leading = max(1, sum(isinstance(block, Table) for block in headline))
    # A failed run must not pass into a paper unnoticed.
    warning = "" if report.passed else report.verdict
    needless = [remark for posterior in report.posteriors for remark in posterior.asides()]
    cited = [key for _, keys in report.methods for key in keys]
    texts = {
        "references.bib": bibtex([*cited_keys(report.posteriors), *report.citations, *cited]),
        "table.tex": latex_tables(
            tables[:leading], warning, [r for r in report.all_remarks if r not in needless]
        ),
    }
    if tables[leading:]:
        texts["appendix.tex"] = latex_tables(tables[leading:], warning)
    if recorded := [posterior for posterior in report.posteriors if posterior.record]:
        texts["methods.tex"] = methods_paragraph(recorded, report.methods)
        results = Overlay.of(recorded)
        if any(bands := [stored_bands(posterior.curves) for posterior in recorded]):
            texts["history.csv"] = history_csv(results, bands)
    return texts | dict(report.files)


def write_run(folder: RunFolder, report: Report, figures: bool = True, worker: Worker | None = None) -> None:
    """Write every file of a run, and so finish it. Figures that are left out can be drawn later."""
    if (problem := report.problem) is not None:
        report = replace(report, posteriors=[with_record(problem, each) for each in report.posteriors])
    posteriors = report.posteriors
    if len({file_name(posterior.method).lower() for posterior in posteriors}) < len(posteriors):
        raise ValueError("each posterior of a report needs its own method name")
    headline = [*([results_table(posteriors)] if posteriors else []), *report.headline]
    sections = [*fit_sections(report), *report.sections]
    if posteriors and posteriors[0].sampled:
        sections.append(Section("Intervals", [intervals_table(posteriors)]))
    if problem is not None:
        sections.append(setup_section(problem))
    if not figures:
        headline = _without_figures(headline)
        sections = [replace(s, content=kept) for s in sections if (kept := _without_figures(s.content))]
    blocks = [*headline, *(block for section in sections for block in section.content)]
    drawn = [block for block in blocks if isinstance(block, Figure)]
    if len({file_name(figure.name) for figure in drawn}) < len(drawn):
        raise ValueError("each figure of a report needs its own name")
    finish_rendering = begin_rendering(drawn, worker)
    summary = summarise(report, folder.job)
    texts = {"run.toml": tomli_w.dumps(folder.job), **_texts(report, headline, sections)}
    images: dict[str, tuple[bytes, bytes]] = {}
    page = _page(images)
    with writing(folder.path):
        for posterior in posteriors:
            write_posterior(folder.staging, posterior)
        images.update(zip((figure.name for figure in drawn), finish_rendering(), strict=True))
        for name, (pdf, _) in images.items():
            (folder.staging / f"{file_name(name)}.pdf").write_bytes(pdf)
        texts["report.html"] = page.render(
            report=report,
            headline=headline,
            sections=sections,
            effort=[effort_table(posteriors)] if posteriors else [],
            summary=summary,
            job=texts["run.toml"],
            files=[*texts, SUMMARY],
        )
        for name, text in texts.items():
            (folder.staging / name).write_text(text, encoding="utf-8", errors="replace")
        folder.publish(summary)


def _without_figures(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if not isinstance(block, Figure)]
