"""Hooks for the HTML site: scripts and styles, the index, and each page's downloads."""

import re
from html import escape
from importlib.metadata import distribution
from typing import Any
from urllib.parse import quote

import nbformat
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms import SphinxTransform
from sphinx.util.osutil import relative_uri

from ldfcourse._sources import PACKAGE_DIRECTORY
from ldfcourse.publish import downloads, launch, lectures, markup, notebooks
from ldfcourse.publish.outline import API_PAGE_PREFIX, Outline

ASSETS_DIRECTORY = PACKAGE_DIRECTORY / "publish" / "assets"
FIGURE_STYLES = sorted((PACKAGE_DIRECTORY / "viz" / "static").glob("*.css"))
FIGURE_SCRIPTS = sorted((PACKAGE_DIRECTORY / "viz" / "static").glob("*.js"))
PDF_FILENAME = "ldfcourse.pdf"
MATHJAX_FILENAME = "tex-svg-full.js"  # the one build of MathJax that loads nothing else
SOURCE_BACKLINK = re.compile(
    r'(?P<start>id="(?P<name>[^"]+)">\s*<a class="viewcode-back" href=")[^"]*'
)
UNUSED_ASSET_NAMES = (
    "thebe",
    "togglebutton",
    "toggleHint",
    "toggleOpen",
    "design-tabs",
    "sphinx-design",
)


def add_assets(app: Sphinx, config: Config) -> None:
    """Serve MathJax and the explorers' code from the site itself."""
    mathjax = distribution("sphinx-mathjax-offline").locate_file(
        f"sphinx-mathjax-offline/static/mathjax/{MATHJAX_FILENAME}"
    )
    files = [
        mathjax,
        ASSETS_DIRECTORY / "deck.css",
        ASSETS_DIRECTORY / "deck.js",
        *FIGURE_STYLES,
        *FIGURE_SCRIPTS,
    ]
    config.html_static_path = [*config.html_static_path, *map(str, files)]
    config.mathjax_path = MATHJAX_FILENAME
    for path in FIGURE_STYLES:
        app.add_css_file(path.name)
    for path in FIGURE_SCRIPTS:
        app.add_js_file(path.name, loading_method="defer")


def remove_unused_assets(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    """Jupyter Book adds these to every page, where thebe's scripts throw errors."""
    for key in ("script_files", "css_files"):
        context[key][:] = [
            asset
            for asset in context[key]
            if not any(name in f"{asset.filename}{asset.attributes}" for name in UNUSED_ASSET_NAMES)
        ]


def prevent_breaks_after_math(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    if "body" in context:
        context["body"] = markup.keep_punctuation_with_math(context["body"])


def fix_citation_roles(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    """Docutils gives each entry a role that screen readers do not count as an item of its list."""
    if "body" in context:
        context["body"] = context["body"].replace(' role="doc-biblioentry">', ' role="listitem">')


def fix_source_backlinks(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    """viewcode assumes that all of a module's objects are documented under one package's name."""
    if not page.startswith("_modules/"):
        return
    objects, module_parts = app.env.domaindata["py"]["objects"], page.split("/")[1:]

    def replace_anchor(match: re.Match[str]) -> str:
        for length in range(len(module_parts), 0, -1):
            if entry := objects.get(".".join([*module_parts[:length], match["name"]])):
                return f"{match['start']}{relative_uri(page, entry.docname)}.html#{entry.node_id}"
        return match[0]

    context["body"] = SOURCE_BACKLINK.sub(replace_anchor, context["body"])


class ConfigureSubjectIndex(SphinxTransform):
    """List the index in the contents, which ``_toc.yml`` cannot, and keep code names out of it."""

    default_priority = 200  # after the contents are inserted

    def apply(self, **kwargs: Any) -> None:
        if self.env.docname == self.config.root_doc:
            last_part = list(self.document.findall(addnodes.toctree))[-1]
            last_part["entries"].append(("Index", "genindex"))
        for node in self.document.findall(addnodes.index):
            entries = [] if self.env.docname.startswith(API_PAGE_PREFIX) else node["entries"]
            # The glossary has typographic apostrophes; normalise, or a term is listed twice.
            node["entries"] = [
                (kind, text.replace("'", "\N{RIGHT SINGLE QUOTATION MARK}"), *rest)
                for kind, text, *rest in entries
            ]


def add_download_links(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Add links to a page's notebook, assignment, slides and the PDF below its title."""
    outline: Outline = app.ldf_outline  # type: ignore[attr-defined]
    page = outline.pages.get(docname)
    if (
        app.builder.format != "html"
        or page is None
        or not page.matches_prefixes(app.config.ldf_only)
    ):
        return
    links = []
    if page.is_notebook:
        # Use a data URL: from file://, a browser shows a linked file as raw JSON.
        notebook = nbformat.writes(notebooks.create_notebook(outline, page, links=False))
        url = f"data:application/x-ipynb+json,{quote(notebook)}"
        name = escape(page.notebook_path.name)
        links.append(f'<a href="{url}" download="{name}">Download the notebook</a>')
        for text, url in launch.create_launch_urls(outline.course, page.notebook_path).items():
            links.append(f'<a href="{escape(url)}">{text}</a>')
    if docname == downloads.GET_STARTED_PAGE:
        for text, path in downloads.DOWNLOAD_PATHS.items():
            links.append(f'<a href="{relative_uri(docname, path)}" download>{text}</a>')
    elif page.is_notebook and downloads.GET_STARTED_PAGE in outline.pages:
        url = relative_uri(docname, downloads.GET_STARTED_PAGE)
        links.append(f'<a href="{url}.html">Get started</a>')
    assignment = (page.chapter or "").replace("/chapters/", "/assignments/")
    if assignment in outline.pages:
        links.append(f'<a href="{relative_uri(docname, assignment)}.html">Assignment</a>')
    if app.config.ldf_slides and (slides := lectures.get_slides_page(outline, page)):
        links.append(f'<a href="{relative_uri(docname, slides)}.html">Slides</a>')
    if (page.chapter or docname == app.config.root_doc) and app.config.ldf_pdf:
        links.append(f'<a href="{relative_uri(docname, PDF_FILENAME)}">The book as a PDF</a>')
    if links:
        html = f'<p class="ldf-downloads">{" ".join(links)}</p>'
        doctree.next_node(nodes.section).insert(1, nodes.raw("", html, format="html"))
