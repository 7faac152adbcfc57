"""Notebooks, classes and commands that the grading tests and benchmarks share."""

import csv
import io
import json
import random
import re
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from nbformat.v4 import new_code_cell

from ldfcourse.cli import main
from ldfcourse.grading.model.handouts import make_handout
from ldfcourse.grading.model.key import read_keys

ROOT = Path(__file__).resolve().parents[1]
INSTRUCTOR = ROOT / "instructor"
KEY_FILE = INSTRUCTOR / "01_hyperplanes.md"
KEY = read_keys(INSTRUCTOR, "01")["01_hyperplanes"]
QUESTIONS = {question.name: question for question in KEY.assignment.code_questions}
WRITTEN = "margin_and_length"
WRONG_PROJECT = "def project(w, w0, X):\n    return X"
PDF = b"%PDF-1.7 ..."


def make_solved(*, first=(), last=(), key=KEY, **answers):
    """Return a notebook solved except for ``answers``, with code cells ``first`` and ``last``."""
    notebook = make_handout(key.assignment, key.solutions | answers)
    notebook.cells[2:2] = map(new_code_cell, first)
    notebook.cells += map(new_code_cell, last)
    return notebook


def make_blank(key=KEY):
    return make_handout(key.assignment, {})


def make_class(key, size):
    """Return each student's answers. A third are right; the rest make one known mistake."""
    rng = random.Random(0)
    mistakes = [None if rng.random() < 1 / 3 else rng.choice(key.wrong) for _ in range(size)]
    return {
        f"student{index}": key.solutions | ({wrong.question: wrong.source} if wrong else {})
        for index, wrong in enumerate(mistakes)
    }


def to_bytes(content):
    if isinstance(content, str):
        return content.encode()
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(to_bytes(content))
    return directory


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, to_bytes(content))
    return buffer.getvalue()


def run_command(*arguments):
    """Run ``ldfcourse`` in this process, and return its exit status."""
    return main(list(map(str, arguments)))


def run_grade(submissions, output_directory, *options, key=INSTRUCTOR):
    return run_command("grade", submissions, "--key", key, "--out", output_directory, *options)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_marks(output_directory, assignment=""):
    """Return the rows of marks.csv by student, for the assignments that start so."""
    rows = read_csv(output_directory / "marks.csv")
    return {row["student"]: row for row in rows if row["assignment"].startswith(assignment)}


def type_marks(output_directory, changes, assignment="", *, name="marks.csv"):
    """Edit a marks file as a person would. ``changes`` gives cells by student and column."""
    rows = read_csv(output_directory / name)
    for row in rows:
        if row["assignment"].startswith(assignment):
            row.update(changes.get(row["student"], {}))
    with (output_directory / name).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)


@contextmanager
def serve_marking(output_directory, *options):
    """Run ``ldfcourse mark``, yield its address, and stop it."""
    command = [sys.executable, "-m", "ldfcourse", "mark", output_directory, "--no-browser"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
            server.stdout.read()
    assert server.returncode == 0


def list_secret_lines(key):
    """Return the lines of a key that must not be shown: solutions and hidden assertions."""
    public = "\n".join(key.assignment.get_sources("answer") + key.assignment.get_sources("setup"))
    visible = "\n".join(key.assignment.get_sources("check"))
    solved = [line.strip() for text in key.solutions.values() for line in text.splitlines()]
    hidden = [line.strip() for text in key.hidden.values() for line in text.splitlines()]
    lines = solved + [line for line in hidden if line.startswith("assert") and line not in visible]
    return [line for line in lines if len(line) >= 30 and line not in public]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_all_exit(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            wait_until(lambda process=process: process.status() == psutil.STATUS_ZOMBIE)
