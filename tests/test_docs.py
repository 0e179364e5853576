"""The README and the docs run as they are written: each page from top to bottom, in an empty folder.

A comment on the line before a block changes what becomes of it:

    <!-- file: NAME -->      it is saved under that name
    <!-- needs: solver -->   it runs with the tests that may call CLASS
    <!-- needs: minutes -->  it is the README's grid, which has a test of its own
    <!-- needs: hours -->    it is only compiled or parsed
"""

import json
import re
import shlex
import tomllib
from pathlib import Path
from typing import NamedTuple

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import friedmann
from friedmann.cli.main import app, run
from friedmann.inference.methods import METHODS
from scripts import tabulate_fits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (\w+): (\S+) -->\n\n?)?```(\w*)\n(.*?)^```", re.M | re.S)
DOWNLOADED = re.compile(r"pantheon|dovekie|des-y|sdss|planck(?!-distance|-early)|\bact\b|data get")


class Block(NamedTuple):
    language: str
    code: str
    needs: str
    file: str

    @property
    def commands(self):
        """The arguments of each call of friedmann."""
        if self.language != "sh" or self.file:
            return []
        lines = re.findall(r"(?:^|&& )(?:\.venv/bin/)?friedmann (.*)", self.code.replace("\\\n", " "), re.M)
        return [shlex.split(line, comments=True) for line in lines]

    @property
    def runs(self):
        return bool(self.commands) or (self.language == "python" and not self.file)


def blocks(page):
    return [
        Block(language, code, value * (key == "needs"), value * (key == "file"))
        for key, value, language, code in BLOCK.findall(page.read_text(encoding="utf-8"))
    ]


def pages(needs=None):
    chosen = (p for p in PAGES if needs is None or any(b.runs and b.needs == needs for b in blocks(p)))
    return [pytest.param(page, id=page.relative_to(ROOT).as_posix().removeprefix("docs/")) for page in chosen]


@pytest.fixture(autouse=True)
def readers_folder(tmp_path, monkeypatch):
    """An empty folder, but for a table of the reader's own."""
    monkeypatch.chdir(tmp_path)
    z = np.linspace(0.11, 1.87, 20)
    hubble = 68.5 * np.sqrt(0.3 * (1 + z) ** 3 + 0.7) + np.random.default_rng(0).normal(0, 9, len(z))
    np.savetxt(
        "my_hz.csv", np.c_[z, hubble, np.full(len(z), 9)], "%.3f", ",", header="z,H,sigma", comments=""
    )


def follow(chosen, capsys):
    namespace = {"__name__": "__main__"}
    for block in chosen:
        if block.file:
            Path(block.file).write_text(block.code, encoding="utf-8")
        elif block.language == "python":
            exec(compile(block.code, "<block>", "exec"), namespace)
            assert "FAILED" not in capsys.readouterr().err, block.code
        for arguments in block.commands:
            assert run(arguments) == 0, (arguments, capsys.readouterr())


@pytest.mark.parametrize("page", pages(needs=""))
def test_the_page_runs(page, request, capsys):
    chosen = [block for block in blocks(page) if not block.needs]
    if any(block.runs and DOWNLOADED.search(block.code) for block in chosen):
        request.getfixturevalue("data_folder")
    follow(chosen, capsys)


@pytest.mark.solver
@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("page", pages(needs="solver"))
def test_the_examples_that_need_the_solver_run(page, capsys):
    follow([block for block in blocks(page) if block.needs == "solver" or block.file], capsys)


@pytest.mark.solver
@pytest.mark.usefixtures("data_folder")
def test_the_readmes_grid_gives_its_table_with_no_call_of_class(capsys):
    follow([block for block in blocks(PAGES[0]) if block.needs == "minutes"], capsys)
    rows = json.loads(Path("desi/summary.json").read_text(encoding="utf-8"))["rows"]
    assert not any(friedmann.load(Path("desi", row["run"])).solver_calls for row in rows)

    rows = sorted((row for row in rows if row["model"] == "cpl"), key=lambda row: "planck" in row["data"])
    table = PAGES[0].read_text(encoding="utf-8").replace("−", "-").partition("| DESI DR2 with")[2]
    for row, line in zip(rows, table.partition("\n\n")[0].splitlines()[2:], strict=True):
        *_, w0, _, chi2, sigma, bayes = (
            cell.split()[0] if cell.strip() else "" for cell in line.split("|")[:-1]
        )
        estimate = row["parameters"]["w0"]
        centre = estimate["median" if "+" in line.split("|")[4] else "mean"]
        assert float(w0) == pytest.approx(centre, abs=estimate["sd"] / 10), line
        printed = [float(chi2), float(sigma.rstrip("σ")), float(bayes)]
        assert printed == pytest.approx(
            [row["delta_chi2"], row["sigma"], row["log_bayes_factor"]], abs=0.15
        ), line


@pytest.mark.parametrize("page", pages())
def test_every_command_parses_and_every_block_compiles(page):
    for block in blocks(page):
        assert block.language, f"a block with no language: {block.code}"
        assert block.needs in ("", "solver", "minutes", "hours")
        if block.language == "python":
            compile(block.code, page.name, "exec")
        elif block.language != "sh":
            assert not re.search(r"^(\$ )?friedmann [a-z]+\b", block.code, re.M), "commands go in sh blocks"
        for arguments in block.commands:
            app.parse_args(arguments)

    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for inline in re.findall(r"`friedmann ([^`]*)`", prose):
        arguments = shlex.split(inline.replace("\\|", "|"))
        _, apps, rest = app.parse_commands(arguments)
        assert len(apps) > 1, f"no such command: {inline}"
        # A command's bare name is no call.
        if rest and "..." not in inline:
            app.parse_args(arguments)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", pages())
def test_links_resolve(page):
    prose = re.sub("`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / path if path else page
        if not linked.exists() or (anchor and anchor not in anchors(linked)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_docs_name_every_page_public_name_and_method():
    readme, api, methods = (
        (ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "docs/api.md", "docs/methods.md")
    )
    assert [page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme] == []
    assert [
        name for name in friedmann.__all__ if f"`{name}`" not in api or not getattr(friedmann, name)
    ] == []
    assert [method for method in METHODS if f"`{method}`" not in methods] == []


def test_the_table_of_models_and_data_is_what_the_parts_declare():
    written = tabulate_fits.TABLE.search(tabulate_fits.PAGE.read_text(encoding="utf-8"))[0]
    assert written == tabulate_fits.table(), "run scripts/tabulate_fits.py"
    adders = {name for name in vars(friedmann.Model) if name.startswith("with_")} - {"with_part"}
    assert [name for name in adders if f"`{name}`" not in written] == []


def test_the_architecture_lists_the_layers_that_are_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    enforced = [layer.split(" | ") for layer in settings["tool"]["importlinter"]["contracts"][0]["layers"]]
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("| Layer |")[2]
    rows = table.partition("\n\n")[0].splitlines()[2:]
    assert [re.findall(r"\w+", row.split("|")[1]) for row in rows] == enforced[::-1]


def test_the_notebook_runs_and_shows_a_posterior_as_a_table():
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert "ipywidgets" not in str(outputs)
    assert any("<table" in output.get("data", {}).get("text/html", "") for output in outputs)
