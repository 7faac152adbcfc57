"""Sphinx hooks for the practice exercises, and for the links from assignments to JupyterLite."""

import json
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

from ldfcourse.publish.boxes import box
from ldfcourse.publish.browser.lite import LITE_DIRECTORY, get_notebook_name
from ldfcourse.publish.practice import (
    INCLUDE_PATTERN,
    LABEL_PREFIX,
    expand_practice,
    read_practice,
)

NOTE_TEXT = "You can run and check this exercise in the notebook of this page."
# JupyterLite cannot start from file://.
FILE_URL_SCRIPT = """<script>if (location.protocol === "file:")
  for (const link of document.querySelectorAll(".ldf-lite")) link.remove();</script>"""


def include_practice(app: Sphinx, docname: str, source: list[str]) -> None:
    root = Path(app.srcdir)
    for name in INCLUDE_PATTERN.findall(source[0]):
        app.env.note_dependency(str(read_practice(root, name).path))
    source[0] = expand_practice(source[0], root)


def add_practice_controls(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """End each exercise with a note, which practice.js replaces by the editor's controls."""
    if app.builder.format != "html":
        return
    exercises = [node for node in doctree.findall(box) if node["kind"] == "practice"]
    for node in exercises:
        name = node["names"][0].removeprefix(LABEL_PREFIX)
        practice = read_practice(Path(app.srcdir), name)
        data = escape(json.dumps({"name": name, "stub": practice.stub, "check": practice.check}))
        html = f'<p class="ldf-practice-note" data-exercise="{data}">{NOTE_TEXT}</p>'
        node += nodes.raw("", html, format="html")
    if exercises and app.config.ldf_browser:
        url = relative_uri(docname, f"{LITE_DIRECTORY}/practice/practice")
        html = f'<link rel="stylesheet" href="{url}.css"><script defer src="{url}.js"></script>'
        doctree += nodes.raw("", html, format="html")


def add_lite_links(
    app: Sphinx,
    docname: str,
    template: str,
    context: dict[str, Any],
    doctree: nodes.document | None,
) -> None:
    """Put the links to JupyterLite first among the links below an assignment's title."""
    page = app.ldf_outline.pages.get(docname)  # type: ignore[attr-defined]
    if not (app.config.ldf_browser and page and page.is_assignment):
        return
    url = relative_uri(docname, LITE_DIRECTORY + "/")
    name = get_notebook_name(page)
    opening = '<p class="ldf-downloads">'
    links = (
        f'<a class="ldf-lite" href="{url}notebooks/index.html?path={quote(name)}">'
        "Open in the browser</a> "
        f'<a class="ldf-lite" href="{url}tree/index.html">Upload your own notebook</a> '
    )
    context["body"] = context["body"].replace(opening, opening + links, 1) + FILE_URL_SCRIPT


def setup(app: Sphinx) -> None:
    app.add_config_value("ldf_browser", False, "html")
    app.connect("source-read", include_practice, priority=600)  # after --only has emptied pages
    app.connect("doctree-resolved", add_practice_controls)
    app.connect("html-page-context", add_lite_links)
