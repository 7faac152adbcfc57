"""Handing each student a variant, and grading it from the roster and the secret."""

import json
import re
import shutil
import stat
import zipfile
from contextlib import closing

import numpy as np
import pytest

from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.marking.queues import MarkingSession
from support.classroom import (
    INSTRUCTOR,
    KEY,
    QUESTIONS,
    ROOT,
    WRITTEN,
    list_secret_lines,
    make_solved,
    read_csv,
    read_marks,
    run_command,
    run_grade,
    type_marks,
    write_files,
)
from support.variant_class import (
    SECRET,
    create_variant_key,
    fill_answers,
    format_canvas_roster,
    get_label,
    hand_out,
    read_own_handout,
)

pytestmark = pytest.mark.usefixtures("sandbox_available")

FULL_SCORES = {name: f"{question.points:g}" for name, question in QUESTIONS.items()}
UNSIGNED = "def signed_distance(w, w0, X):\n    return abs(X @ w + w0) / np.linalg.norm(w)"
MOODLE = """Identifier,Full name,Email address,Status,Group,Grade,Maximum grade
Participant {0}1,Ann_Marie Lee,alee@example.edu,No submission,Team A,,15.00
Participant {0}2,Bo Roy,broy@example.edu,No submission,Team A,,15.00
Participant {0}3,Cy Wu,cwu@example.edu,No submission,Team B,,15.00
"""


def solve_line_from_prompt(notebook):
    """Solve question 1 as a student does, from its text alone."""
    prompt = next(cell.source for cell in notebook.cells if "passes through" in cell.source)
    points = np.array(re.findall(r"\$\((-?\d+), (-?\d+)\)\$", prompt), dtype=float)
    return [-1, *np.linalg.solve(points, [1, 1]).tolist()]


def solve_handout(notebook, **answers):
    own = {"line": f"line = {solve_line_from_prompt(notebook)}"}
    return fill_answers(notebook, KEY.solutions | own | answers)


def solve_own(directory, number, **answers):
    return solve_handout(read_own_handout(directory, get_label(number)), **answers)


def remove_stamp(notebook):
    return json.loads(re.sub(r"variant-[\w-]+", "", json.dumps(notebook))) | {"metadata": {}}


def grade(directory, notebooks, *options, key=INSTRUCTOR):
    """Grade Canvas uploads, given by student number. The default options pass the secret."""
    shutil.rmtree(directory / "in", ignore_errors=True)
    files = {
        f"{get_label(n)}_{9000 + n}_hw.ipynb" if isinstance(n, int) else n: notebook
        for n, notebook in notebooks.items()
    }
    options = ["--roster", directory / "roster.csv", *options] + (
        [] if options else ["--secret", directory / "course.secret"]
    )
    return run_grade(write_files(directory / "in", files), directory / "out", *options, key=key)


def summarise(directory, label):
    """Return the scores that are not full, and the status."""
    row = read_marks(directory / "out")[get_label(label) if isinstance(label, int) else label]
    return {n: row[n] for n, full in FULL_SCORES.items() if row[n] != full}, row["status"]


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def class_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("class")
    assert hand_out(directory, format_canvas_roster(range(6))) == 0
    return directory


@pytest.fixture
def directory(class_template, tmp_path):
    """A roster of six students, the secret and their handouts."""
    return shutil.copytree(class_template, tmp_path, dirs_exist_ok=True)


@pytest.mark.slow
def test_class_of_120(tmp_path):
    assert hand_out(tmp_path, format_canvas_roster(range(120))) == 0
    handouts = [read_own_handout(tmp_path, get_label(n)) for n in range(120)]
    lines = [solve_line_from_prompt(notebook) for notebook in handouts]
    assert len({tuple(np.round(line, 6)) for line in lines}) == 120

    notebooks, expected = {}, {}
    for n in range(120):
        if n % 4 == 0:
            notebooks[n], expected[n] = solve_own(tmp_path, n), ({}, "ok")
        elif n % 4 == 1:  # a classmate's hand calculation
            notebooks[n] = solve_own(tmp_path, n, line=f"line = {lines[n - 1]}")
            expected[n] = {"line": "0"}, "ok"
        elif n % 4 == 2:  # half right
            line = f"line = {[-weight for weight in lines[n]]}"
            notebooks[n] = solve_own(tmp_path, n, line=line, signed_distance=UNSIGNED)
            expected[n] = {"line": "0.5", "signed_distance": "1"}, "ok"
        else:  # a classmate's whole notebook
            notebooks[n] = solve_own(tmp_path, n - 3)
            status = (
                f"review: it carries the variant of {get_label(n - 3)}; line, solution_fractions "
                "is in a notebook that is not the student's own variant"
            )
            expected[n] = {"line": "", "solution_fractions": ""}, status
    assert grade(tmp_path, notebooks) == 0
    assert {n: summarise(tmp_path, n) for n in range(120)} == expected

    # No student's line passes through both points of any classmate.
    for n, notebook in enumerate(handouts):
        key = create_variant_key(tmp_path, notebook, str(1000 + n))
        points = np.insert(key.assignment.values["line"]["points"], 0, 1, axis=1)
        residuals = abs(points @ np.transpose(lines)).max(axis=0) / np.linalg.norm(lines, axis=1)
        assert np.flatnonzero(residuals < 1e-3).tolist() == [n]


def test_handout_has_no_secret_or_solution_and_passes_ldfcourse_check(directory, capsys):
    text = b"".join(read_files(directory / "handouts").values()).decode()
    notebook = read_own_handout(directory, get_label(0))
    key = create_variant_key(directory, notebook, "1000")
    given = "\n".join([notebook.metadata.ldfcourse.source, *(c.source for c in notebook.cells)])
    assert [line for line in list_secret_lines(key) if line in given] == []
    assert not re.search(f"{SECRET}|<<|generators|Student, N|login[0-9]", text)

    other_line = f"line = {solve_line_from_prompt(read_own_handout(directory, get_label(1)))}"
    files = {
        "own.ipynb": solve_own(directory, 0),
        "copy.ipynb": solve_own(directory, 0, line=other_line),
    }
    write_files(directory, files | {"bare.ipynb": files["own.ipynb"] | {"metadata": {}}})
    assert [run_command("check", directory / name) for name in files] == [0, 1]
    assert run_command("check", directory / "bare.ipynb") == 1
    assert "removed the metadata that describes your variant" in capsys.readouterr().err


def test_order_of_roster_and_later_enrolment_change_no_handout(directory):
    before = read_files(directory / "handouts/students")
    assert hand_out(directory, format_canvas_roster(range(5, -1, -1)), output_name="again") == 0
    assert read_files(directory / "again") == read_files(directory / "handouts")
    assert hand_out(directory, format_canvas_roster([-5, *range(7)])) == 0
    after = read_files(directory / "handouts/students")
    assert (len(after), {path: after[path] for path in before}) == (8, before)

    path = f"handouts/students/{get_label(0)}/01_hyperplanes.ipynb"
    work = (write_files(directory, {path: solve_own(directory, 0)}) / path).read_bytes()
    assert hand_out(directory, format_canvas_roster(range(2))) == 0
    assert (directory / path).read_bytes() == work


def test_variant_comes_from_the_roster(directory):
    public = fill_answers(read_own_handout(directory, get_label(1)), KEY.solutions)
    notebooks = {
        0: remove_stamp(solve_own(directory, 0)),
        1: public,
        2: remove_stamp(solve_own(directory, 0)),
        3: solve_own(directory, 3) | {"metadata": {}},
        4: solve_own(directory, 3),
        6: solve_own(directory, 5),
    }
    assert grade(directory, notebooks) == 0
    unscored = {"line": "", "solution_fractions": ""}
    assert [summarise(directory, n)[0] for n in notebooks] == [
        {}, {"line": "0"}, unscored, {}, unscored, unscored
    ]  # fmt: skip
    assert "not on the roster" in summarise(directory, 6)[1]

    # Neither the secret nor the classmate's name reaches a student or a second marker.
    assert run_command("export", directory / "out", "--roster", directory / "roster.csv",
                       "--out", directory / "upload", "--incomplete") == 0  # fmt: skip
    assert not any(SECRET.encode() in data for data in read_files(directory / "out").values())
    assert get_label(3) not in (directory / f"out/feedback/{get_label(4)}.html").read_text("utf-8")
    with closing(Gradebook(directory / "out/gradebook.sqlite")) as gradebook:
        (row,) = (row for row in gradebook.read_rows() if row.student == get_label(4))
        answer = MarkingSession(gradebook, "first", (1, 1)).read_answer(row.id, "line", False)
    assert answer["notices"][0] == "it carries the variant of another student"
    first_point = row.variant.values["line"]["points"][0]
    assert str(first_point) in re.sub(r"<[^>]+>", "", answer["model"])

    type_marks(
        directory / "out",
        {get_label(4): {"line": "0", "solution_fractions": "0", "status": "ok", WRITTEN: "1"}},
    )
    assert grade(directory, notebooks) == 0
    assert summarise(directory, 4)[1] == "ok"
    assert read_csv(directory / "out/term.csv")[4]["01_hyperplanes"] == "10"


def test_unanswered_variant_does_not_replace_work(directory):
    assert grade(directory, {0: solve_own(directory, 0)}) == 0
    blank = read_own_handout(directory, get_label(0))
    assert grade(directory, {f"{get_label(0)}_9999_hw.ipynb": blank}) == 0
    assert summarise(directory, 0) == (
        {},
        "review: a later upload was not graded: it is the unmodified handout",
    )


def test_forgotten_wrong_and_lost_secret(directory, capsys):
    notebooks = {0: solve_own(directory, 0)}
    write_files(directory, {"other.secret": "x" * 40, "short.secret": "abc"})
    for name, message in [
        ("other", "is not the secret"),
        ("short", "under 20"),
        ("no", "no secret"),
    ]:
        assert grade(directory, notebooks, "--secret", directory / f"{name}.secret") == 1
        assert message in capsys.readouterr().err
    assert not (directory / "out").exists()

    assert grade(directory, notebooks, "--jobs", 1) == 0
    scores, status = summarise(directory, 0)
    assert scores == {"line": "", "solution_fractions": ""}
    assert "unknown without the roster and the secret" in status
    write_files(directory, {"course.secret": f"\ufeff{SECRET}\r\n"})  # as Notepad saves it
    assert grade(directory, notebooks) == 0
    assert summarise(directory, 0) == ({}, "ok")

    late = {1: solve_own(directory, 1), 2: make_solved()}
    assert grade(directory, late, "--jobs", 1) == 1
    assert "was graded with a secret" in capsys.readouterr().err
    assert grade(directory, late, "--no-secret") == 0
    assert summarise(directory, 0) == ({}, "ok")
    for number in late:
        assert summarise(directory, number)[0] == {"line": "", "solution_fractions": ""}


def test_hidden_inputs_depend_on_the_secret(directory):
    public_generator = next(iter(KEY.hidden.values())).replace(
        "create_rng", "np.random.default_rng"
    )
    memorised = f"""{public_generator}
def project(w, w0, X):
    known = {{X.tobytes(): projections for _, _, X, projections, _ in generate_problems()}}
    return known.get(X.tobytes(), X)"""
    notebooks = {0: solve_own(directory, 0, project=memorised)}
    assert grade(directory, notebooks, "--no-secret") == 0
    assert summarise(directory, 0)[0]["project"] == "1.5"
    assert grade(directory, notebooks) == 0
    assert summarise(directory, 0) == ({"project": "0"}, "ok")


def test_generator_that_changed_after_the_handout_fails_nobody(directory):
    for name in ["instructor", "book/assignments"]:
        shutil.copytree(ROOT / name, directory / name)
    path = directory / "instructor/generators/hyperplanes.py"
    path.write_text(path.read_text("utf-8").replace("integers(-6, 7", "integers(-5, 7"), "utf-8")
    assert grade(directory, {0: solve_own(directory, 0)}, key=directory / "instructor") == 0
    status = "review: line has other numbers in the key than in the handout"
    assert summarise(directory, 0) == ({"line": ""}, status)


def test_moodle_archive_and_group_submission(tmp_path):
    assert hand_out(tmp_path, MOODLE.format(50)) == 0
    with zipfile.ZipFile(tmp_path / "handouts/01_hyperplanes_moodle.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    directories = [f"Participant_50{n}_assignsubmission_file_" for n in (1, 2, 3)]
    assert list(files) == [f"{name}/01_hyperplanes.ipynb" for name in directories]
    second = read_own_handout(tmp_path, "Bo_Roy_502")
    assert json.loads(list(files.values())[1])["metadata"] == second.metadata

    write_files(tmp_path, {"roster.csv": MOODLE.format(70)})  # another assignment's participant IDs
    names = [f"Team {team}_assignsubmission_file/hw.ipynb" for team in ("A_17", "B_18")]
    assert grade(tmp_path, dict.fromkeys(names, solve_handout(second))) == 0
    assert summarise(tmp_path, "Team A_17") == ({}, "ok")
    assert "carries the variant of Bo Roy_702" in summarise(tmp_path, "Team B_18")[1]


def test_notebooks_creates_a_private_secret_and_refuses_unsafe_ones(directory, capsys):
    def run_notebooks(output_name, secret_name):
        options = ["--roster", directory / "roster.csv", "--secret", directory / secret_name]
        return run_command(
            "notebooks", directory / output_name, "--key", INSTRUCTOR, *options, "--only", "01"
        )

    assert run_notebooks("new", "new.secret") == 0
    assert stat.S_IMODE((directory / "new.secret").stat().st_mode) == 0o600
    for output_name, secret_name, message in [
        ("handouts", "new.secret", "holds notebooks from another secret"),
        ("handouts", "mistyped.secret", "There is no secret in"),
        ("other", "other/course.secret", "Keep the secret outside"),
    ]:
        assert run_notebooks(output_name, secret_name) == 1
        assert message in capsys.readouterr().err
    assert run_command("notebooks", directory / "x", "--roster", directory / "roster.csv") == 1
    assert "need --roster, --secret and --key" in capsys.readouterr().err
