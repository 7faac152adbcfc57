"""The assignments in the built site's JupyterLite, served on loopback."""

import csv
import json
import re
import zipfile

import nbformat
import pytest

from ldfcourse.grading.model.key import read_keys
from ldfcourse.publish.browser.downloads import fetch_downloads
from ldfcourse.publish.browser.lite import write_lite
from ldfcourse.publish.outline import Outline
from support.classroom import INSTRUCTOR, KEY, ROOT, WRONG_PROJECT, list_secret_lines
from support.lite import LiteNotebook, open_assignment_page
from support.variant_class import (
    create_variant_key,
    fill_answers,
    format_canvas_roster,
    get_label,
    hand_out,
    read_own_handout,
)
from tests.publish.sample_book import run_cli

KEYS = read_keys(INSTRUCTOR)
NAME = KEY.assignment.name


def open_assignment(tab, server, name=NAME):
    open_assignment_page(tab.page, server, name).click()
    return LiteNotebook(tab.page)


def grade_download(notebook, directory):
    """Download the notebook, and return its total from ``ldfcourse grade``."""
    notebook.download(directory / "submissions" / "student")
    # A subprocess, because Playwright's event loop would block the grader's.
    process = run_cli(directory, "grade", "submissions", "--key", INSTRUCTOR, "--out", "graded")
    assert process.returncode == 0, process.stderr
    with (directory / "graded/marks.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["status"] == "ok"
    return float(row["total"])


@pytest.mark.parametrize("name", KEYS)
def test_solutions_pass_and_the_download_earns_full_marks(server, new_tab, tmp_path, name):
    tab, assignment = new_tab(), KEYS[name].assignment
    notebook = open_assignment(tab, server, name)
    notebook.fill_answers(assignment, KEYS[name].solutions)
    output = notebook.run_all()

    lost_points = sum(q.points for q in assignment.code_questions if "cvxopt" in q.name)
    assert ("needs an installation" in output) == bool(lost_points)
    assert f"checks: {assignment.code_points - lost_points:g}/{assignment.code_points:g}" in output
    assert grade_download(notebook, tmp_path) == assignment.code_points
    assert tab.external_requests + tab.errors == []


def test_typed_work_survives_a_reload_and_a_rebuilt_site(server, new_tab, tmp_path):
    notebook = open_assignment(tab := new_tab(), server)
    tab.page.locator(".cm-line", has_text="line = [").first.click()
    tab.page.keyboard.press("End")
    tab.page.keyboard.type("  # my work")
    sources = notebook.get_sources()
    assert sum("# my work" in source for source in sources) == 1
    # The student does not press Save.
    tab.page.wait_for_function("!jupyterapp.shell.currentWidget.model.dirty", timeout=60_000)
    tab.page.reload()
    assert LiteNotebook(tab.page).get_sources() == sources

    outline = Outline(ROOT)
    write_lite(outline, [outline.pages[f"book/assignments/{NAME}"]], fetch_downloads(), tmp_path)
    server.directory = tmp_path
    tab.page.reload()
    assert LiteNotebook(tab.page).get_sources() == sources
    assert any(path.startswith(str(tmp_path)) for path in server.sent_paths)

    # Renaming the saved copy gives the site's version again, as docs/browser.md says.
    tab.page.goto(f"{server.url}lite/tree/index.html")
    tab.page.locator(".jp-DirListing-item", has_text=NAME).wait_for()
    tab.page.evaluate(
        "name => jupyterapp.serviceManager.contents.rename(name, 'old.ipynb')", f"{NAME}.ipynb"
    )
    tab.page.goto(f"{server.url}lite/notebooks/index.html?path={NAME}.ipynb")
    assert "# my work" not in "".join(LiteNotebook(tab.page).get_sources())


def test_uploaded_variant_gets_its_hints_and_the_score_of_ldfcourse_check(
    server, new_tab, tmp_path
):
    tab = new_tab()
    assert hand_out(tmp_path, format_canvas_roster([0])) == 0
    variant = read_own_handout(tmp_path, get_label(0))
    key = create_variant_key(tmp_path, variant, "1000")
    fill_answers(variant, key.solutions | {"project": WRONG_PROJECT, "decide": "decide = ..."})
    variant.cells.insert(0, nbformat.v4.new_code_cell("print(open('data.csv').read())"))
    nbformat.write(variant, tmp_path / "é mine.ipynb")
    (tmp_path / "data.csv").write_text("uploaded data", encoding="utf-8")
    open_assignment_page(tab.page, server, NAME)
    tab.page.get_by_role("link", name="Upload your own notebook").click()
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_role("button", name="Upload").click()
    chooser.value.set_files([tmp_path / "é mine.ipynb", tmp_path / "data.csv"])
    with tab.context.expect_page() as new_page:
        tab.page.locator(".jp-DirListing-item", has_text="é mine").dblclick()

    notebook = LiteNotebook(new_page.value)
    output = notebook.run_all()
    assert "uploaded data" in output
    assert "✗ decide: Not answered yet." in output
    assert "✗ project: " in output
    assert "✓ line " in output
    report = run_cli(tmp_path, "check", notebook.download(tmp_path)).stdout
    assert re.findall("Score on .*", report) == re.findall("Score on .*", output)
    assert tab.external_requests == []

    # A download includes an edit that has not been saved yet.
    notebook.evaluate("cells.at(-1).setSource('# last edit')")
    assert "# last edit" in notebook.download(tmp_path).read_text(encoding="utf-8")


def test_lite_holds_the_blank_assignments_and_no_key(server):
    lite = server.directory / "lite"
    assert sorted(path.stem for path in lite.glob("files/*.ipynb")) == sorted(KEYS)
    for name, key in KEYS.items():
        cells = json.loads((lite / "files" / f"{name}.ipynb").read_bytes())["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells)
        assert [line for line in list_secret_lines(key) if line in text] == []
    (wheel,) = lite.glob("static/pyodide/ldfcourse-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert all(name.endswith(".py") or ".dist-info/" in name for name in archive.namelist())
