"""Live explorers, the playground and the chapters' notebooks in a real JupyterLab."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.browser import audit

CHAPTERS = sorted(path.stem for path in Path(__file__).parents[2].glob("book/chapters/*.md"))

SLIDER_CODE = """
from ldfcourse import viz
def draw(ax, k):
    ax.plot([0, 1], [0, 1 / (3 - k)])
    return f"k is {k}, for $5 or $6"
viz.explore(draw, k=viz.Steps(range(4), start=0))
"""


@pytest.fixture
def page(new_tab):
    tab = new_tab(viewport={"width": 1280, "height": 1100})
    tab.page.set_default_timeout(60_000)
    yield tab.page
    tab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    assert tab.external_requests == []


def wait_for_readout(page, text):
    page.locator(".ldf-live .ldf-readout", has_text=text).wait_for()


def test_a_slider_redraws_and_an_error_shows(lab, page):
    lab.run_code(page, "slider.ipynb", SLIDER_CODE)
    wait_for_readout(page, "k is 0, for $5 or $6")
    before = page.locator(".ldf-live .ldf-panels").inner_html()
    page.locator(".ldf-live").get_by_role("slider").press("ArrowRight")
    wait_for_readout(page, "k is 1")
    assert page.locator(".ldf-live .ldf-panels").inner_html() != before

    page.locator(".ldf-live .widget-play button").first.click()
    page.locator(".ldf-error", has_text="ZeroDivisionError").wait_for()
    page.get_by_role("button", name="Back", exact=True).click()
    wait_for_readout(page, "k is 2")


def test_a_saved_explorer_shows_its_still_after_a_restart(lab, page):
    lab.run_code(page, "saved.ipynb", SLIDER_CODE)
    wait_for_readout(page, "k is 0")
    still = page.locator(".ldf-saved .ldf-panels")
    still.wait_for(state="attached")
    assert not still.is_visible()
    page.evaluate("() => jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")

    lab.open_notebook(page, "saved.ipynb")
    error = page.get_by_text("Error displaying widget")
    error.wait_for(state="attached")
    still.wait_for()
    assert not error.is_visible()


def test_playground_responds_to_pointer_and_keyboard(lab, page):
    code = "from ldfcourse import viz\nviz.playground([[-1, -1], [1, 1]], ['a', 'b'])"
    lab.run_code(page, "playground.ipynb", code)
    wait_for_readout(page, "0 of 2 misclassified")

    def get_marker_center(marker):
        box = page.locator(f".ldf-canvas g[clip-path] [fill*={marker}] use").first.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    (left, bottom), (right, top) = get_marker_center("blue"), get_marker_center("orange")
    page.mouse.click(left + 40, bottom - 40)
    wait_for_readout(page, "0 of 3 misclassified")
    page.mouse.down()
    page.mouse.move(right + 30, top - 30, steps=8)  # past the other class, so inseparable
    page.mouse.up()
    wait_for_readout(page, "1 of 3 misclassified")
    page.get_by_label("kernel", exact=True).select_option(label="Gaussian")
    page.mouse.click(right + 30, top - 30, button="right")
    wait_for_readout(page, "0 of 2 misclassified")

    for key, count in (("Enter", 3), ("Shift+ArrowLeft", 3), ("Delete", 2)):
        page.locator(".ldf-canvas").press(key)
        wait_for_readout(page, f"of {count} misclassified")


@pytest.fixture(scope="module")
def notebooks(lab):
    command = [sys.executable, "-c", "from ldfcourse.cli import main; raise SystemExit(main())"]
    subprocess.run([*command, "notebooks", lab.directory], check=True)
    return {
        path.stem.removeprefix("chapter_"): path
        for path in lab.directory.rglob("*.ipynb")
        if "assignments" not in path.parts
    }


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter_has_no_raw_markup_or_broken_link(lab, notebooks, page, chapter):
    path = notebooks[chapter]
    lab.open_notebook(page, path.relative_to(lab.directory).as_posix())
    page.wait_for_function(
        """() => [...document.querySelectorAll(".jp-MarkdownCell")].every((cell) =>
            cell.querySelector(".jp-RenderedMarkdown")?.childElementCount)
            && document.querySelector("mjx-container")"""
    )
    assert audit.find_raw_markup(page, ".jp-RenderedMarkdown") == []

    links = page.evaluate(
        """() => [...document.querySelectorAll(".jp-RenderedMarkdown a[href]")]
            .filter((link) => !link.matches(".jp-InternalAnchorLink"))
            .map((link) => link.getAttribute("href"))"""
    )
    assert [link for link in links if _is_broken_link(link, page, lab.directory)] == []
    # The fragments with which the other notebooks link to this one.
    texts = (other.read_text(encoding="utf-8") for other in lab.directory.glob("*/*.ipynb"))
    pattern = rf"{path.name}(#(?:[^()]|\([^()]*\))*)\)"  # a heading may have brackets
    fragments = {fragment for text in texts for fragment in re.findall(pattern, text)}
    assert [f for f in fragments if _is_broken_link(f, page, lab.directory)] == []


def _is_broken_link(link, page, directory):
    url = urlsplit(link)
    if url.hostname not in (None, "127.0.0.1"):
        return False
    if url.path:  # JupyterLab turns a link to a file into /files/<path>
        return not (directory / unquote(url.path).removeprefix("/files/")).is_file()
    return not page.locator(f'[data-jupyter-id="{unquote(url.fragment)}"]').count()
