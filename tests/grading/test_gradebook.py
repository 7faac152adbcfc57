"""Running the grader repeatedly on one output directory: nothing is lost, and nothing is stale."""

import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import unquote

import psutil
import pytest
from bs4 import BeautifulSoup

from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.model.key import read_keys
from support.classroom import (
    INSTRUCTOR,
    KEY_FILE,
    PDF,
    WRITTEN,
    WRONG_PROJECT,
    assert_all_exit,
    make_blank,
    make_solved,
    read_csv,
    read_marks,
    run_command,
    run_grade,
    type_marks,
    wait_until,
    write_files,
)

pytestmark = pytest.mark.usefixtures("sandbox_available")

STRICT_CHECK = b'\n```python hidden\n@check("line")\ndef _(line):\n    assert line[0] == -8\n```\n'
SECOND_KEY = read_keys(INSTRUCTOR, "02")["02_perceptron"]


def read_page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def read_totals(output_directory):
    return {student: row["total"] for student, row in read_marks(output_directory).items()}


def start_grader(submissions, output_directory):
    script = (
        "import signal, sys; from ldfcourse.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    options = ["--key", INSTRUCTOR, "--out", output_directory, "--jobs", "2"]
    command = [sys.executable, "-c", script, "grade", submissions, *options]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def test_columns_of_marks_csv(graded):
    header, first, *_ = (graded / "marks.csv").read_bytes().decode().split("\r\n")
    assert header == (
        "\ufeffstudent,assignment,line,decide,signed_distance,project,normalise,is_solution,"
        "solution_fractions,margin_and_length,total,status,"
        "unmarked,late_days,late_penalty,final_total,comment,row_id"
    )
    assert first.startswith("007,01_hyperplanes,1,1,2,2,2,2,2,,12,ok,1,0,0,12,,r")


def test_students_text_is_neither_formula_nor_markup(tmp_path):
    markup = '"><script>alert(1)<script><img src=x>'
    names = {
        "=1+1": "'=1+1",
        "+1": "'+1",
        "-1": "'-1",
        "@a": "'@a",
        " =1": "' =1",
        "a;=1": "a;'=1",
        "a-b": "a-b",
    }
    files = {f"{name}.ipynb": PDF for name in names}
    files[f"{markup}.ipynb"] = make_solved(
        line=f"raise ValueError({markup!r})", **{WRITTEN: "\ud800"}
    )
    for _ in range(2):
        assert run_grade(write_files(tmp_path / "in", files), tmp_path / "out") == 0
        type_marks(tmp_path / "out", {"'=1+1": {"comment": "=2", "line": "1"}})
    run_command("term", tmp_path / "out")
    assert set(read_marks(tmp_path / "out")) == {*names.values(), markup}
    assert read_marks(tmp_path / "out")["'=1+1"]["comment"] == "'=2"
    assert {row["student"] for row in read_csv(tmp_path / "out/term.csv")} == {
        *names.values(),
        markup,
    }
    pages = list(map(read_page, (tmp_path / "out").rglob("*.html")))
    assert len(pages) == len(files) + 1
    assert not any(page.select("script, img") for page in pages)
    assert sum(markup in page.get_text() for page in pages) == 2


def test_class_page_counts_mistakes_and_links_to_feedback(graded):
    page = read_page(graded / "class.html")
    project_row = page.select(".statistics tbody tr")[3]
    assert " ".join(project_row.get_text().split()).startswith(
        "4. Projection 2 of 3 1 × The points move"
    )
    assert [q.get_text().strip() for q in page("blockquote")] == [
        "First answer.",
        "Second answer.",
        "Third answer.",
    ]
    for link in page("a"):
        assert (
            read_page(graded / unquote(link["href"])).h1.get_text()
            == f"Feedback for {link.get_text()}"
        )


def test_only_changed_work_or_a_changed_key_is_executed_again(tmp_path, capsys):
    submissions = write_files(
        tmp_path / "in", {"a.ipynb": make_solved(), "b.ipynb": make_solved(line="")}
    )
    key = write_files(tmp_path / "key", {KEY_FILE.name: KEY_FILE.read_bytes()})

    def run_and_expect(count, totals, source=submissions):
        before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in source.iterdir()}
        run_grade(source, tmp_path / "out", key=key)
        assert before == {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in source.iterdir()}
        report = capsys.readouterr().out
        assert f"Executed {count} notebooks" in report
        assert list(read_totals(tmp_path / "out").values()) == totals
        return report

    run_and_expect(2, ["12", "11"])
    run_and_expect(0, ["12", "11"])
    late = write_files(tmp_path / "late", {"b.ipynb": make_solved(line="line = [-16, 4, 6]")})
    assert "b, 01_hyperplanes, line: 0 -> 1" in run_and_expect(1, ["12", "12"], late)
    assert "the gradebook has a later submission" in run_and_expect(0, ["12", "12"])
    write_files(key, {KEY_FILE.name: KEY_FILE.read_bytes() + STRICT_CHECK})
    assert "b, 01_hyperplanes, line: 1 -> 0.5" in run_and_expect(2, ["12", "11.5"])


def test_late_work_and_another_assignment_are_added(graded):
    before = read_totals(graded)
    run_grade(write_files(graded.parent / "late", {"late.ipynb": make_solved()}), graded)
    run_grade(
        write_files(graded.parent / "week2", {"007.ipynb": make_solved(key=SECOND_KEY)}), graded
    )
    assert {s: row["total"] for s, row in read_marks(graded, "01").items()} == before | {
        "late": "12"
    }
    assert float(read_marks(graded, "02")["007"]["total"]) == SECOND_KEY.assignment.code_points
    assert len(read_page(graded / "feedback/007.html")("h2")) == 2


@pytest.mark.parametrize("upload", [PDF, make_blank()])
def test_unusable_later_upload_does_not_replace_graded_work(graded, upload):
    late = write_files(graded.parent / "late", {"007.ipynb": upload})
    run_grade(late, graded)
    row = read_marks(graded)["007"]
    assert (row["total"], row["status"].partition(": a later upload")[0]) == ("12", "review")
    type_marks(graded, {"007": {"status": "ok"}})
    run_grade(late, graded)
    assert read_marks(graded)["007"]["status"] == "ok"


def test_earlier_assignment_inside_a_later_archive_replaces_nothing(tmp_path):
    run_grade(
        write_files(tmp_path / "1", {"a_1_901_hw.ipynb": make_solved(line="")}), tmp_path / "out"
    )
    second = make_solved(key=SECOND_KEY)
    files = {
        "a_1_902_hw.ipynb": make_solved(),
        "a_1_903_hw.ipynb": second,
        "b_2_904_hw.ipynb": second,
    }
    run_grade(write_files(tmp_path / "2", files), tmp_path / "out")
    assert read_marks(tmp_path / "out", "01")["a_1"]["total"] == "11"
    assert "--only" in read_csv(tmp_path / "out/ignored.csv")[0]["reason"]


def test_late_files_with_a_date_in_their_names_replace_nobody(tmp_path):
    for student in ("lee", "roy"):
        files = {f"{student}_2026_01_hw.ipynb": make_solved()}
        run_grade(write_files(tmp_path / student, files), tmp_path / "out")
    assert read_totals(tmp_path / "out") == {"lee_2026_01_hw": "12", "roy_2026_01_hw": "12"}


def test_second_students_directory_does_not_replace_the_first(tmp_path, capsys):
    for student, status in (("first", 0), ("second", 1)):
        files = {"01_hyperplanes.ipynb": make_solved(line=f"line = {status}")}
        assert run_grade(write_files(tmp_path / student, files), tmp_path / "out") == status
    assert "names no student" in capsys.readouterr().err


def test_conflicting_late_days_go_to_review(graded):
    copy = shutil.copytree(graded, graded.with_name("copy"))
    for directory, days in ((graded, "1"), (copy, "4")):
        type_marks(directory, {"007": {"late_days": days}})
    run_command("merge", graded, copy)
    assert "late_days has conflicting" in read_marks(graded)["007"]["status"]
    type_marks(graded, {"007": {"late_days": "1"}})
    run_command("term", graded)
    assert read_marks(graded)["007"]["status"] == "ok"


def test_renaming_files_answers_the_question_about_them(tmp_path):
    files = {"Li Na.ipynb": make_solved(), "Li Na (1).ipynb": make_solved(line="")}
    submissions = write_files(tmp_path / "in", files)
    run_grade(submissions, tmp_path / "out")
    for index, name in enumerate(files):
        (submissions / name).rename(submissions / f"Li Na {index}.ipynb")
    run_grade(submissions, tmp_path / "out")
    assert read_totals(tmp_path / "out") == {"Li Na 0": "12", "Li Na 1": "11"}


def test_mark_survives_a_regrade_and_is_flagged_only_when_its_answer_changes(graded, capsys):
    type_marks(graded, {"élève": {WRITTEN: "2", "project": "1", "comment": "See me."}})
    key = write_files(graded.parent / "key", {KEY_FILE.name: KEY_FILE.read_bytes() + STRICT_CHECK})
    submissions = graded.parent / "in"
    same_answers = make_solved(
        project=WRONG_PROJECT, first=["x = 1"], **{WRITTEN: "Second\nanswer."}
    )
    run_grade(write_files(submissions, {"élève.ipynb": same_answers}), graded, key=key)
    row = read_marks(graded)["élève"]
    assert (row["total"], row["unmarked"], row["status"]) == ("13", "0", "ok")
    feedback = read_page(graded / "feedback/élève.html").get_text()
    assert "13 of 15" in feedback
    assert "See me." in feedback

    run_grade(
        write_files(submissions, {"élève.ipynb": make_solved(**{WRITTEN: "New."})}), graded, key=key
    )
    row = read_marks(graded)["élève"]
    assert (row["total"], row["status"]) == (
        "13",
        f"review: project, {WRITTEN} has changed since it was marked",
    )
    assert "project: 0 -> 2; the answer has changed since it was marked" in capsys.readouterr().out
    type_marks(graded, {"élève": {"project": "", "status": "ok"}})
    run_command("term", graded)
    row = read_marks(graded)["élève"]
    assert (row["project"], row["total"], row["status"]) == ("2", "14", "ok")


def test_edited_page_is_never_overwritten(graded, capsys):
    page = graded / "feedback/007.html"
    edited = page.read_bytes().replace(b"</main>", b"<p>Well done.</p></main>")
    page.write_bytes(edited)
    for score in "23":
        type_marks(graded, {"007": {WRITTEN: score}})
        run_grade(graded.parent / "in", graded)
    assert page.read_bytes() == edited
    assert "15 of 15" in read_page(page.with_name("007.new.html")).get_text()
    assert "007.html, which has been edited" in capsys.readouterr().out


def test_faulty_hidden_check_stops_the_run_and_fails_nobody(tmp_path, capsys):
    faulty = KEY_FILE.read_bytes().replace(b"close(abs(r), abs(expected))", b"close(abs(r), typo)")
    write_files(tmp_path, {"in/a.ipynb": make_solved(), f"key/{KEY_FILE.name}": faulty})
    assert run_grade(tmp_path / "in", tmp_path / "out", key=tmp_path / "key") == 1
    assert "own solution to signed_distance fails" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_gradebook_of_a_later_release_is_rejected(graded, capsys):
    with closing(sqlite3.connect(graded / "gradebook.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert run_command("term", graded) == 1
    assert "Upgrade ldfcourse" in capsys.readouterr().err


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_interrupted_run_leaves_no_process_and_no_false_mark(tmp_path, capsys, signal_name):
    slow = make_solved(line="import time\nline = time.sleep(4) or [-8, 2, 3]")
    submissions = write_files(
        tmp_path / "in", {"a.ipynb": make_solved(), "b.ipynb": slow, "c.ipynb": slow}
    )
    path = tmp_path / "out/gradebook.sqlite"

    def has_grade():
        with closing(Gradebook(path)) as gradebook:
            return any(row.total for row in gradebook.read_rows())

    with start_grader(submissions, tmp_path / "out") as grader:
        wait_until(lambda: path.exists() and has_grade())
        descendants = grader.children(recursive=True)
        grader.send_signal(getattr(signal, signal_name))
        assert b"Traceback" not in grader.stderr.read()
    assert len(descendants) >= 4
    assert_all_exit(descendants)

    run_command("term", tmp_path / "out")
    assert "interrupted" in read_marks(tmp_path / "out")["c"]["status"]
    unfinished_count = list(read_totals(tmp_path / "out").values()).count("")
    assert unfinished_count < 3
    run_grade(submissions, tmp_path / "out")
    assert f"Executed {unfinished_count} notebooks" in capsys.readouterr().out
    assert list(read_totals(tmp_path / "out").values()) == ["12"] * 3


@pytest.mark.parametrize("failure", ["kill", "full disk"])
def test_failure_at_any_write_loses_no_typed_mark(graded, monkeypatch, failure):
    """Fail at the n-th commit or rename, for every n. A copy taken then is what a kill leaves."""
    type_marks(graded, {"007": {WRITTEN: "3"}, "élève": {"project": "1", "comment": "Kept."}})
    execute, replace = Gradebook.execute, os.replace

    def count_write():
        remaining[0] -= 1
        if remaining[0] == 0:
            shutil.copytree(directory, f"{directory}-killed")
            raise OSError(errno.ENOSPC, "No space left on device")

    def execute_or_fail(self, statement, *parameters):
        if statement == "COMMIT":
            count_write()
        return execute(self, statement, *parameters)

    monkeypatch.setattr(Gradebook, "execute", execute_or_fail)
    monkeypatch.setattr(os, "replace", lambda *paths: count_write() or replace(*paths))
    for write_count in range(1, 100):
        directory, remaining = (
            shutil.copytree(graded, graded.with_name(str(write_count))),
            [write_count],
        )
        if run_command("term", directory) == 0:
            break
        directory = directory.with_name(f"{write_count}-killed") if failure == "kill" else directory
        assert run_command("term", directory) == 0
        marks = read_marks(directory)
        assert (marks["007"]["total"], marks["élève"]["total"], marks["élève"]["comment"]) == (
            "15",
            "11",
            "Kept.",
        )
        assert "15 of 15" in read_page(directory / "feedback/007.html").get_text()
    assert 6 < write_count < 99


def test_full_database_stops_the_run_with_a_message(graded, monkeypatch, capsys):
    type_marks(graded, {"007": {WRITTEN: "3"}})
    late = write_files(
        graded.parent / "late", {"big/hw.ipynb": make_solved(), "big/data": os.urandom(10**6)}
    )
    initialise = Gradebook.__init__

    def initialise_with_quota(self, path):
        initialise(self, path)
        self.execute(f"PRAGMA max_page_count = {path.stat().st_size // 4096 + 20}")

    with monkeypatch.context() as patch:
        patch.setattr(Gradebook, "__init__", initialise_with_quota)
        assert run_grade(late, graded) == 1
    assert "disk is full" in capsys.readouterr().err
    assert run_grade(late, graded) == 0
    assert read_totals(graded) == {
        "007": "15",
        "big": "12",
        "printed": "",
        "élève": "10",
        "学生": "12",
    }


def test_two_runs_at_once_keep_both_results(graded):
    type_marks(graded, {"007": {WRITTEN: "3"}})
    sources = [
        write_files(
            graded.parent / name, {f"{name}{index}.ipynb": make_solved() for index in range(3)}
        )
        for name in "xy"
    ]
    with start_grader(sources[0], graded) as first, start_grader(sources[1], graded) as second:
        errors = first.stderr.read() + second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0), errors
    totals = read_totals(graded)
    assert [totals[f"{name}{index}"] for name in "xy" for index in range(3)] == ["12"] * 6
    assert totals["007"] == "15"
