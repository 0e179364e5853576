"""Make a site of pages that are written to be read in the repository.

The README, the changelog and the guide for contributors join the manual, the references are made from the
docstrings, and LaTeX becomes MathML, which browsers draw with no script.
"""

import posixpath
import re
from pathlib import Path

from cyclopts.docs import generate_markdown_docs
from latex2mathml.converter import convert
from markdown.extensions.toc import slugify_unicode
from mkdocs.structure.files import File

import friedmann
from friedmann.cli.main import app

ROOT = Path(__file__).parents[1]
BESIDE_THE_DOCS = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
}
ORIGINS = {page: name for name, page in BESIDE_THE_DOCS.items()}
CODE = r"```.*?```|`[^`]*`"
SUBSCRIPT = re.compile(
    CODE + r"|<!--.*?-->|\]\([^)]*\)|^:::[^\n]*|(?<=\w)_([A-Za-z0-9]+|[Λνℓφ]\d?)", re.M | re.S
)
LINK = re.compile(CODE + r"|\[([^\[\]]*)\]\((?!https?:|#)([^)#\s]+)(#[^)]*)?\)", re.S)
EQUATION = re.compile(r"^```math\n(.*?)^```", re.M | re.S)


def on_config(config):
    # Anchors keep Greek letters, as GitHub's do.
    config.mdx_configs["toc"]["slugify"] = slugify_unicode


def on_files(files, config):
    texts = {page: (ROOT / name).read_text(encoding="utf-8") for name, page in BESIDE_THE_DOCS.items()}
    texts["commands.md"] = generate_markdown_docs(app, generate_toc=False)
    texts["reference.md"] = "# Python reference\n" + "".join(
        f"\n::: friedmann.{name}\n" for name in sorted(friedmann.__all__, key=str.lower)
    )
    for page, text in texts.items():
        files.append(File.generated(config, page, content=text))


def on_page_markdown(markdown, page, **_):
    here = page.file.src_uri
    folder = posixpath.dirname(ORIGINS.get(here, f"docs/{here}"))

    def relink(match):
        text, path, anchor = match.groups("")
        if not path:
            return match[0]
        target = posixpath.normpath(posixpath.join(folder, path))
        if target not in BESIDE_THE_DOCS and not target.startswith("docs/"):
            return text  # a source file, which the site does not hold
        target = BESIDE_THE_DOCS.get(target, target.removeprefix("docs/"))
        return f"[{text}]({posixpath.relpath(target, posixpath.dirname(here) or '.')}{anchor})"

    if here != "commands.md":  # its help names parameters with no backticks
        markdown = SUBSCRIPT.sub(lambda m: f"<sub>{m[1]}</sub>" if m[1] else m[0], markdown)
    return EQUATION.sub(typeset, LINK.sub(relink, markdown))


def typeset(match):
    mathml = convert(match[1], display="block")
    if unknown := re.search(r"\\[A-Za-z]+", mathml):
        raise ValueError(f"{unknown[0]} cannot be typeset, in {match[1]}")
    return f'<div class="equation">{mathml}</div>'
