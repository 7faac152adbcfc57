"""The practice exercises in the built site's pages, served on loopback."""

import pytest

from ldfcourse.grading.practice import PASSED_MESSAGE
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.practice import INCLUDE_PATTERN, read_practice
from support.browser import PHONE_VIEWPORT
from support.classroom import ROOT
from support.lite import TIMEOUT_MS, PracticeBox
from tests.browser import audit

PRACTICE_BY_PAGE = {
    f"{page.name}.html": read_practice(ROOT, match[1])
    for page in Outline(ROOT).pages.values()
    if (match := INCLUDE_PATTERN.search(page.path.read_text(encoding="utf-8")))
}
PAGE, PRACTICE = next(iter(PRACTICE_BY_PAGE.items()))
IMPORT = "import numpy as np\n"


def open_practice(tab, server, name=PAGE):
    tab.page.goto(server.url + name, timeout=TIMEOUT_MS)
    return PracticeBox(tab.page)


@pytest.mark.parametrize("name", PRACTICE_BY_PAGE)
def test_stub_fails_and_solution_passes(server, new_tab, name):
    tab, practice = new_tab(), PRACTICE_BY_PAGE[name]
    tab.page.route("**/tex-svg*", lambda route: route.fulfill(body=""))  # typesetting is slow
    box = open_practice(tab, server, name)
    assert box.get_code() == practice.stub
    assert not any("pyodide" in path for path in server.sent_paths)

    box.click_button("Run")
    assert box.wait_for_verdict() == "✗ Not answered yet."
    expected_words, wrong_answer = practice.wrong_answers[0]
    assert expected_words in box.run_code(IMPORT + wrong_answer)
    assert box.run_code(IMPORT + practice.solution) == PASSED_MESSAGE
    assert tab.external_requests + tab.errors == []


def test_stop_ends_an_infinite_loop_and_python_starts_again(server, new_tab):
    box = open_practice(tab := new_tab(), server)
    box.set_code("while True:\n    print('<b>again</b>')")
    box.click_button("Run")
    box.output.get_by_text("Further output is not shown").wait_for(timeout=TIMEOUT_MS)
    assert box.output.inner_text().startswith("<b>again</b>\n")
    assert len(box.output.inner_text()) < 11_000
    with tab.page.workers[0].expect_event("close"):
        box.click_button("Stop")
    assert box.status.inner_text() == "The code was stopped."

    assert "raised OSError" in box.run_code("input()")
    assert "raised RecursionError" in box.run_code("def f(): f()\nf()")
    assert "raised ModuleNotFoundError" in box.run_code("import scipy")
    assert "stopped unexpectedly" in box.run_code("import os\nos.abort()")
    assert box.run_code(f"{IMPORT}print('σ', end='')\n{PRACTICE.solution}") == PASSED_MESSAGE
    assert box.output.inner_text() == "σ"
    assert tab.external_requests == []


@pytest.mark.parametrize("pattern", ["pyodide.mjs", "pyodide.asm.wasm", "numpy-*.whl"])
def test_failed_download_is_reported_and_can_be_retried(server, new_tab, pattern):
    box = open_practice(tab := new_tab(), server)
    tab.context.route(f"**/{pattern}", lambda route: route.abort(), times=1)
    assert "Python could not be loaded" in box.run_code(IMPORT + PRACTICE.solution)
    box.click_button("Run")
    assert box.wait_for_verdict() == PASSED_MESSAGE


def test_edits_survive_a_reload_and_reset_can_be_undone(server, new_tab):
    box = open_practice(tab := new_tab(), server)
    box.set_code("x = 'é'")
    tab.page.reload()
    box = PracticeBox(tab.page)
    assert box.get_code() == "x = 'é'"
    box.click_button("Reset the code")
    assert box.get_code() == PRACTICE.stub
    box.editor.press("ControlOrMeta+z")
    assert box.get_code() == "x = 'é'"


def test_keyboard_alone_works_on_an_accessible_narrow_page(server, new_tab):
    box = open_practice(tab := new_tab(viewport=PHONE_VIEWPORT), server)
    keyboard = tab.page.keyboard

    def press_keys(*keys):
        for key in keys:
            keyboard.press(key)
        return tab.page.evaluate(
            "document.activeElement.ariaLabel ?? document.activeElement.innerText"
        )

    box.box.get_by_role("button", name="Run").focus()
    assert press_keys("Shift+Tab") == "Your Python code"
    assert press_keys("Tab") == "Run"
    assert box.get_code() == PRACTICE.stub

    press_keys("Shift+Tab", "ControlOrMeta+End", "Shift+Home")
    keyboard.type("print(X)\n")
    assert press_keys("Shift+Tab", "Tab") == "Your Python code"
    keyboard.type(PRACTICE.solution.partition("\n")[2].strip())
    assert press_keys("Shift+Enter", "Escape", "Tab") == "Run"
    assert box.wait_for_verdict() == PASSED_MESSAGE

    assert audit.find_horizontal_overflow(tab.page) == []
    tab.page.add_style_tag(content="* { transition: none !important }")
    for theme, rules in audit.AXE_RULES_BY_THEME.items():
        tab.page.evaluate("theme => (document.documentElement.dataset.theme = theme)", theme)
        assert audit.find_accessibility_violations(tab.page, ".ldf-box-practice", rules) == []


def test_file_url_shows_the_stub_and_nothing_that_needs_a_server(site, new_tab):
    tab = new_tab()
    tab.page.goto((site / PAGE).as_uri(), timeout=TIMEOUT_MS)
    text = tab.page.locator(".ldf-box-practice").first.inner_text()
    assert "raise NotImplementedError" in text
    assert "in the notebook of this page" in text
    tab.page.goto((site / "book/assignments/01_hyperplanes.html").as_uri())
    assert tab.page.get_by_role("link", name="Open in the browser").count() == 0
    assert tab.errors == []
