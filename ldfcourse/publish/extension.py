"""The Sphinx extension that ``_config.yml`` loads: it registers every hook into the build."""

from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinxcontrib.bibtex.plugin import register_plugin

from ldfcourse import __version__
from ldfcourse.publish import (
    boxes,
    docstrings,
    downloads,
    execution,
    incremental,
    numbering,
    search,
    site,
)
from ldfcourse.publish.browser import pages as browser_pages
from ldfcourse.publish.citations import RoundAuthorYear
from ldfcourse.publish.latex import ArrangeLatexBook, ConvertOutputsToLatex, set_title_page
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.schedule import add_schedule


def configure_extension(app: Sphinx, config: Config) -> None:
    """Set what ``_config.yml`` cannot, because it depends on installed packages or source files."""
    course_path = Path(config.ldf_course) if config.ldf_course else None
    outline = app.ldf_outline = Outline(Path(app.srcdir), course_path)  # type: ignore[attr-defined]
    add_schedule(outline, slides=config.ldf_slides)
    # The theme's templates escape nothing.
    config.project, config.html_title = outline.course.title, escape(outline.course.title)
    config.html_theme_options["logo"]["text"] = config.html_title
    config.author = escape(outline.course.byline or config.author, quote=False)
    config.math_numfig = False  # the outline numbers equations
    config.bibtex_bibfiles = list(map(str, outline.bibliography_files))
    config.bibtex_reference_style = "round_author_year"
    # Matplotlib ships fonts with the Greek letters and symbols that our code and captions use.
    fonts = Path(matplotlib.get_data_path()).glob("fonts/ttf/DejaVuSans*.ttf")
    config.latex_additional_files = list(map(str, [site.ASSETS_DIRECTORY / "ldfbook.sty", *fonts]))


def setup(app: Sphinx) -> dict[str, Any]:
    app.setup_extension("sphinx.ext.autodoc")
    app.add_config_value("ldf_course", "", "")
    app.add_config_value("ldf_digest", "", "env")
    app.add_config_value("ldf_only", [], "")
    app.add_config_value("ldf_pdf", False, "env")
    app.add_config_value("ldf_slides", False, "html")
    register_plugin("sphinxcontrib.bibtex.style.referencing", "round_author_year", RoundAuthorYear)
    boxes.setup(app)
    browser_pages.setup(app)
    app.add_transform(site.ConfigureSubjectIndex)
    for transform in (numbering.ApplyNumbers, ConvertOutputsToLatex, ArrangeLatexBook):
        app.add_post_transform(transform)
    app.connect("config-inited", configure_extension)
    app.connect("config-inited", site.add_assets)
    app.connect("builder-inited", execution.configure_kernels)
    app.connect("builder-inited", execution.allow_parallel_reading)
    app.connect("env-before-read-docs", execution.balance_parallel_chunks)
    app.connect("env-get-outdated", incremental.find_pages_to_read)
    app.connect("source-read", incremental.replace_source, priority=100)
    app.connect("autodoc-process-docstring", docstrings.replace_summary_colon, priority=400)
    app.connect("autodoc-process-docstring", docstrings.escape_formulas, priority=600)
    app.connect("autodoc-process-docstring", docstrings.remove_inherited_links)
    app.connect("env-updated", incremental.find_pages_to_write)
    app.connect("env-updated", set_title_page)
    app.connect("env-get-updated", numbering.restore_consecutive_numbers, priority=100)
    app.connect("env-get-updated", numbering.apply_chapter_numbers, priority=900)
    app.connect("doctree-resolved", site.add_download_links)
    app.connect("html-page-context", site.remove_unused_assets, priority=900)
    app.connect("html-page-context", site.prevent_breaks_after_math)
    app.connect("html-page-context", site.fix_citation_roles)
    app.connect("html-page-context", site.fix_source_backlinks)
    downloads.setup(app)
    search.setup(app)
    return {"version": __version__, "parallel_read_safe": True, "parallel_write_safe": True}
