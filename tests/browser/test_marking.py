"""The marking page, used by keyboard in Chromium."""

import base64
import io
import shutil
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from nbformat.v4 import new_code_cell, new_output
from PIL import Image

from ldfcourse.grading.gradebook.database import Gradebook
from support.classroom import (
    WRITTEN,
    make_solved,
    read_marks,
    run_command,
    run_grade,
    serve_marking,
    wait_until,
    write_files,
)
from tests.browser import audit

STUDENTS = ["alpha", "beta", "gamma", "empty"]


@pytest.fixture(scope="module")
def template(browser, tmp_path_factory):
    image = io.BytesIO()
    Image.new("RGB", (40, 30), "teal").save(image, "png")
    bundle = {"image/png": base64.b64encode(image.getvalue()).decode()}
    prose = r"Scale by $\frac{b}{\gamma}$. ![sketch](attachment:a.png) <img src=x onerror=alert(1)>"
    files = {"empty/empty.ipynb": make_solved(**{WRITTEN: ""})}
    for student in STUDENTS[:3]:
        notebook = make_solved(**{WRITTEN: prose})
        notebook.cells[-2].attachments = {"a.png": bundle}  # the last is the score cell
        notebook.cells.append(
            new_code_cell("plot = 1", outputs=[new_output("display_data", bundle)])
        )
        files[f"{student}/{student}.ipynb"] = notebook
    files["gamma/gamma.ipynb"].cells[3].source = "from no_such_package import line"
    directory = tmp_path_factory.mktemp("marking")
    submissions = write_files(directory / "in", files)
    assert run_grade(submissions, directory / "out", "--no-sandbox") == 0
    return directory / "out"


@pytest.fixture
def directory(template, tmp_path):
    return shutil.copytree(template, tmp_path / "out")


def open_page(tab, address):
    tab.page.goto(address)
    press_keys(tab.page)
    return tab.page


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.locator("body[aria-busy=false]").wait_for()


def go_to_student(page, student):
    page.locator("#show-names").check()
    press_keys(page, *["ArrowLeft"] * len(STUDENTS))
    for _ in STUDENTS:
        if page.inner_text("#position").endswith(student):
            return
        press_keys(page, "ArrowRight")
    raise AssertionError(f"{student} is not in the queue")


def read_saved_grades(directory, question=WRITTEN):
    with closing(Gradebook(directory / "gradebook.sqlite")) as gradebook:
        return {row.student: row.grades[question] for row in gradebook.read_rows()}


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_answer_is_rendered_offline_and_without_names(new_tab, directory, color_scheme):
    tab, responses = new_tab(color_scheme=color_scheme), []
    tab.page.on("response", lambda response: responses.append(response))
    with serve_marking(directory) as address:
        page = open_page(tab, address)
        press_keys(page, *["ArrowRight"] * 3)
        answers = [response.text() for response in responses if "/answers/" in response.url]
        assert len(answers) == 4
        assert not any(
            f"{s}.ipynb" in text or f'"{s}"' in text for s in STUDENTS for text in answers
        )
        go_to_student(page, "alpha")
        assert page.locator("#answer mfrac").bounding_box()["height"] > 12
        widths = page.eval_on_selector_all(
            "#answer img", "images => images.map(i => i.naturalWidth)"
        )
        assert widths == [40, 40]
        assert page.locator("#model math").count() > 1
        assert page.locator(".rubric-item").count() == 3
        assert audit.find_accessibility_violations(page, "body") == []
    assert (tab.external_requests, tab.errors) == ([], [])


def test_marking_by_keyboard_saves_each_entry(new_tab, directory):
    with serve_marking(directory, "--marker", "first") as address:
        page = open_page(new_tab(), address)
        go_to_student(page, "alpha")
        press_keys(page, "1", "3", "c", *"Good.", "Escape")
        saved = read_saved_grades(directory)["alpha"]
        assert (saved.score, saved.comment, saved.marks[0].marker) == (2, "Good.", "first")

        go_to_student(page, "beta")
        press_keys(page, "a", *"Too long", "Tab", *"-0,5", "Enter")
        press_keys(page, "4", "r", "ArrowDown")
        go_to_student(page, "gamma")
        press_keys(page, "1", "4", "Shift+Digit4", *"-1", "Enter")
        page.click("#score-empty")
        press_keys(page)

        # Enter leads on to the answer for review, which is all that remains.
        press_keys(page, "Enter")
        assert "no_such_package" in page.inner_text("#notices")
        assert "from no_such_package import line" in page.inner_text("#answer")
        press_keys(page, "s", *"0,5", "Enter")
        assert page.inner_text("#save-state") == "Everything is marked."
        wait_until(lambda: read_marks(directory)["gamma"]["total"] == "11.5")

    marks = read_marks(directory)
    assert {s: row[WRITTEN] for s, row in marks.items()} == {
        "alpha": "2",
        "beta": "2",
        "gamma": "0",
        "empty": "0",
    }
    assert {row["status"] for row in marks.values()} == {"ok"}
    feedback = (directory / "feedback/beta.html").read_text("utf-8")
    assert all(text in feedback for text in ("14 of 15", "Too long", "Good."))


def test_quick_keystrokes_apply_to_successive_answers(new_tab, directory):
    with serve_marking(directory) as address:
        page = open_page(new_tab(), address)
        press_keys(
            page, "f", "Enter", "1", "Enter", "s", *"2.5", "Enter", "0", "c", *"None", "Escape"
        )
    grades = read_saved_grades(directory).values()
    assert sorted((grade.score, grade.comment) for grade in grades) == [
        (0, "None"),
        (1, ""),
        (2.5, ""),
        (3, ""),
    ]


def test_unsaved_entry_is_reported_and_blocks_navigation(new_tab, directory):
    with serve_marking(directory) as address:
        page = open_page(new_tab(), address)
        press_keys(page, "s", "7", "Enter")
        assert page.inner_text("#save-state") == "Not saved. Expected a number from 0 to 3."
        assert page.inner_text("#position") == "Answer 1 of 4"
        press_keys(page, "f", "Enter")
    press_keys(page, "1")
    assert "not responding" in page.inner_text("#save-state")
    assert [g.score for g in read_saved_grades(directory).values() if g.marks] == [3]


@pytest.mark.parametrize("is_copy", [False, True])
def test_differing_marks_of_two_markers_are_a_conflict(new_tab, directory, is_copy):
    other = shutil.copytree(directory, directory.with_name("copy")) if is_copy else directory
    with (
        serve_marking(directory, "--marker", "first") as first,
        serve_marking(other, "--marker", "second") as second,
    ):
        pages = [open_page(new_tab(), address) for address in (first, second)]
        press_keys(pages[0], "f")
        press_keys(pages[1], "2")
        assert run_command("merge", directory, other) == 0
        ((student, row),) = (
            (s, r) for s, r in read_marks(directory).items() if "conflict" in r["status"]
        )
        assert "3 (first) and 1 (second)" in row["status"]
        assert row[WRITTEN] == ""

        page = open_page(new_tab(), first)
        assert "conflicting marks" in page.inner_text("#notices")
        press_keys(page, "s", "2", "Enter")
    assert run_command("merge", directory, other) == run_command("merge", other, directory) == 0
    assert read_marks(directory)[student][WRITTEN] == read_marks(other)[student][WRITTEN] == "2"


def test_server_requires_the_token_and_a_loopback_host(directory):
    with serve_marking(directory) as address:
        base, _, token = address.partition("?")
        assert base.startswith("http://127.0.0.1:")
        requests = [Request(base + path) for path in ("", "queues", "files/1/0", "queues?token=x")]
        requests.append(Request(f"{base}queues?{token}", headers={"Host": "other.example"}))
        for request in requests:
            with pytest.raises(HTTPError) as error:
                build_opener(ProxyHandler({})).open(request)
            error.value.close()
            assert error.value.code in (400, 403)
