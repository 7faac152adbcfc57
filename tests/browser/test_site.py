"""Every page of the built site, opened from file:// with no network."""

import gzip
import html
import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import pytest

from ldfcourse.grading.model.key import read_keys
from support.browser import PHONE_VIEWPORT, list_site_pages
from support.classroom import INSTRUCTOR, list_secret_lines
from tests.browser import audit

# The theme's own bars and menus lie outside these.
CONTENT_SELECTOR = "article.bd-article"
PAGES = [name for name in list_site_pages() if not name.startswith("slides/")]


@pytest.mark.parametrize("name", PAGES or ["index.html"])
def test_page_passes_audit(site, new_tab, name):
    tab = new_tab(reduced_motion="reduce")
    page, loaded_urls = tab.page, set()
    page.on("requestfinished", lambda request: loaded_urls.add(request.url))
    page.goto((site / name).as_uri(), timeout=120_000)
    page.wait_for_function("!document.querySelector('meta[http-equiv=refresh i]')")
    page.wait_for_load_state(timeout=120_000)
    page.evaluate("window.MathJax?.startup?.promise")
    page.evaluate("document.querySelectorAll('article details').forEach((d) => (d.open = true))")
    page.add_style_tag(content="* { transition: none !important; animation: none !important }")

    violations = {
        "page size": _check_page_size(loaded_urls),
        "ineffective controls": audit.find_ineffective_controls(page),
        "missing figure texts": audit.find_missing_figure_texts(page),
        "raw markup": audit.find_raw_markup(page, "body"),
    }
    page.set_viewport_size(PHONE_VIEWPORT)
    # A moment after a resize, the theme makes code that now scrolls reachable by keyboard.
    page.wait_for_function(
        """() => [...document.querySelectorAll("article.bd-article pre")].every((code) =>
            code.scrollWidth <= code.clientWidth || code.tabIndex === 0)"""
    )
    violations["horizontal overflow"] = audit.find_horizontal_overflow(page)
    violations["small formulas"] = audit.find_small_formulas(page)
    for theme, rules in (
        audit.AXE_RULES_BY_THEME.items() if page.locator(CONTENT_SELECTOR).count() else ()
    ):
        page.evaluate("theme => (document.documentElement.dataset.theme = theme)", theme)
        violations[f"axe-core, {theme}"] = audit.find_accessibility_violations(
            page, CONTENT_SELECTOR, rules
        )
    violations |= {"external requests": tab.external_requests, "console errors": tab.errors}
    results = [f"{kind}: {violation}" for kind, items in violations.items() for violation in items]
    assert not results, "\n".join(results)


def test_notebook_download_works_from_file_url(site, new_tab):
    page = new_tab().page
    page.goto((site / "book/chapters/08d_qp.html").as_uri(), timeout=120_000)
    with page.expect_download() as download_info:
        page.get_by_text("Download the notebook").click()
    assert download_info.value.suggested_filename == "chapter_08d_qp.ipynb"
    cells = json.loads(download_info.value.path().read_bytes())["cells"]
    assert "quadratic program" in cells[1]["source"][0]


def test_downloads_have_distinct_names(site):
    pages = [path.read_text(encoding="utf-8") for path in site.glob("book/**/*.html")]
    names = [name for page in pages for name in re.findall(r'download="(.*?\.ipynb)"', page)]
    assert len(names) == len(set(names)) > 22


def test_every_chapter_has_its_explorers(site):
    explorer_counts = Counter()
    for page in sorted(site.glob("book/chapters/*.html")):
        count = page.read_text(encoding="utf-8").count('<div class="ldf-explorer')
        source = Path(__file__).parents[2] / "book" / "chapters" / f"{page.stem}.md"
        # A call that is not the last line of its cell shows nothing.
        calls = re.findall(r"^viz\.explore\(", source.read_text(encoding="utf-8"), re.MULTILINE)
        assert count >= len(calls), page.name
        explorer_counts[page.name[:2]] += count
    assert len(explorer_counts) == 11
    assert min(explorer_counts.values()) >= 3
    assert explorer_counts.total() >= 30


def test_formula_sheet_has_two_pdf_pages(site):
    if not (site / "ldfcourse.pdf").exists():
        pytest.skip("the site was built without --pdf")
    text = subprocess.check_output(["pdftotext", site / "ldfcourse.pdf", "-"], encoding="utf-8")
    # A page of the contents can start with the same words.
    pages = [page for page in text.split("\f") if "Bibliography" not in page]
    assert sum(page.startswith("Formula sheet") for page in pages) == 2


def test_nothing_from_the_keys_is_in_the_site(site):
    pages = {}
    for path in site.glob("book/**/*.html"):
        text = path.read_text(encoding="utf-8")
        pages[path] = html.unescape(re.sub(r"<[^>]*>", "", text))
        if download := re.search(r'"data:application/x-ipynb\+json,([^"]*)"', text):
            cells = nbformat.reads(unquote(download[1]), 4).cells
            pages[path.with_suffix(".ipynb")] = "\n".join(cell.source for cell in cells)
    for name, key in read_keys(INSTRUCTOR).items():
        assignment_texts = [
            text for path, text in pages.items() if path.match(f"assignments/{name}.*")
        ]
        assert len(assignment_texts) == 2
        for text in assignment_texts:
            assert key.assignment.get_sources("answer")[0] in text
            assert [line for line in list_secret_lines(key) if line in text] == []
        # A line of a solution may also be a line of its chapter, but no whole block may.
        for block in [*key.hidden, *key.solutions.values()]:
            assert [path.name for path, text in pages.items() if block in text] == []


def _check_page_size(urls):
    """Report a gzipped total of 1 MB or more for the page and its assets, excluding MathJax."""
    paths = [Path(url2pathname(urlsplit(url).path)) for url in urls if url.startswith("file:")]
    size = sum(len(gzip.compress(p.read_bytes(), 6)) for p in paths if "tex-svg" not in p.name)
    return [f"{size:,} bytes gzipped"] if size >= 1_000_000 else []
