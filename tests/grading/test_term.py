"""A whole term, from each LMS's download back to its upload. Totals are computed independently."""

import csv
import io
import json
import re
import shutil
import zipfile
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import nbformat
import pytest

from ldfcourse.grading.model.key import read_keys
from support.classroom import (
    INSTRUCTOR,
    make_solved,
    make_zip,
    read_csv,
    read_marks,
    run_command,
    run_grade,
    serve_marking,
    type_marks,
    write_files,
)

KEYS = list(read_keys(INSTRUCTOR, "01", "02").values())
STUDENTS = ["One", "Two", "Three", "Four", "Five"]
LATE, ABSENT = "Five", "Four"  # on the first and the second assignment
# The first key starts with a faulty check, which rejects this right answer.
FAULTY_CHECK = '\n```python hidden\n@check("line")\ndef _(line):\n    assert line[0] == -8\n```\n'
ANSWERS = {
    (0, "Two"): {"line": "line = [-16, 4, 6]"},
    (0, "Three"): {"project": "def project(w, w0, X):\n    return X"},
    (0, LATE): {"line": "line = [-24, 6, 9]"},
    (1, "One"): {"hand_path": "hand_path = [[0, 0, 0]]"},
}
WRITTEN_SCORES = {"One": 3, "Two": 2, "Three": 1.5, "Four": 0, "Five": 2.5}


class Canvas:
    def make_label(self, week, student):
        return f"{student.lower()}student_{1001 + STUDENTS.index(student)}"

    def make_path(self, week, student, is_late):
        name, user_id = self.make_label(week, student).split("_")
        return f"{name}{'_LATE' * is_late}_{user_id}_9{week}{user_id}_hw.ipynb"

    def make_roster(self, week):
        maxima = ",".join(str(key.assignment.points) for key in KEYS)
        lines = ["Student,ID,Section,Homework 1 (5501),Homework 2 (5502),Current Score"]
        lines.append(f"    Points Possible,,,{maxima},(read only)")
        lines += [
            f'"{s}, Student",{1001 + i},A,,{"4.00" * (s == ABSENT)},'
            for i, s in enumerate(STUDENTS)
        ]
        return "\n".join(lines)

    def read_grades(self, rows, week):
        return {
            r["Student"].partition(",")[0]: r[f"Homework {week + 1} (550{week + 1})"]
            for r in rows[1:]
        }

    def read_feedback(self, archive, week, student):
        """Match a file as Canvas does, by the first two numbers among its name's parts."""
        expected = re.findall(r"(?<=_)\d+", self.make_path(week, student, False))
        (name,) = (
            n
            for n in archive.namelist()
            if [p for p in n.split("_") if p.isdigit()][:2] == expected
        )
        notebook = nbformat.reads(archive.read(name).decode(), 4)
        nbformat.validate(notebook)
        return notebook.cells[0].outputs[0].data["text/html"]


class Moodle:
    def make_label(self, week, student):
        return f"Student {student}_{501 + 100 * week + STUDENTS.index(student)}"

    def make_path(self, week, student, is_late):
        return f"{self.make_label(week, student)}_assignsubmission_file/hw.ipynb"

    def make_roster(self, week):
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(
            [
                "Identifier",
                "Full name",
                "Email address",
                "Status",
                "Grade",
                "Maximum grade",
                "Last modified (grade)",
                "Feedback comments",
            ]
        )
        for student in STUDENTS:
            name, participant = self.make_label(week, student).split("_")
            status = "Submitted for grading" + " - 3 hours 5 mins late" * (
                (week, student) == (0, LATE)
            )
            grade = "4.00" * ((week, student) == (1, ABSENT))
            writer.writerow(
                [
                    f"Participant {participant}",
                    name,
                    f"{student}@example.edu",
                    status,
                    grade,
                    f"{KEYS[week].assignment.points}.00",
                    "-",
                    "Kept.",
                ]
            )
        return "\ufeff" + text.getvalue()

    def read_grades(self, rows, week):
        assert {row["Feedback comments"] for row in rows} == {"Kept."}
        return {row["Full name"].removeprefix("Student "): row["Grade"] for row in rows}

    def read_feedback(self, archive, week, student):
        path = f"{self.make_label(week, student)}_assignsubmission_file_/feedback.html"
        return archive.read(path).decode()


def make_download(lms, week, students, path):
    files = {}
    for student in students:
        prose = {KEYS[week].assignment.written_questions[0].name: f"Answer by {student}."}
        notebook = make_solved(key=KEYS[week], **ANSWERS.get((week, student), {}), **prose)
        files[lms.make_path(week, student, (week, student) == (0, LATE))] = notebook
    path.write_bytes(make_zip(files))
    return path


def mark_open_answers(directory, *options):
    """Mark each open written answer through the server, as the page does. Return their number."""
    count = 0
    with serve_marking(directory, *options) as address:
        base, _, token = address.partition("?")

        def send_request(path, queue, data=None):
            query = urlencode({key: queue[key] for key in ("assignment", "question") if queue})
            request = Request(
                f"{base}{path}?{token}&{query}",
                data and json.dumps(data).encode(),
                {"Content-Type": "application/json"},
            )
            with build_opener(ProxyHandler({})).open(request) as response:
                return json.load(response)

        for queue in filter(lambda queue: queue["openCount"], send_request("queues", None)):
            for entry in filter(lambda e: e["isOpen"], send_request("queue", queue)["entries"]):
                answer = send_request(f"answers/{entry['id']}", queue)
                student = re.search(r"Answer by (\w+)", answer["answer"])[1]
                mark = answer | {
                    "score": WRITTEN_SCORES[student],
                    "comment": f"Comment for {student}.",
                }
                send_request(f"answers/{entry['id']}", queue, mark)
                count += 1
    return count


@pytest.mark.usefixtures("sandbox_available")
@pytest.mark.parametrize("lms", [Canvas(), Moodle()], ids=["Canvas", "Moodle"])
def test_two_assignments_from_download_to_upload(tmp_path, capsys, lms):
    output, key_directory = tmp_path / "marks", tmp_path / "key"
    write_files(key_directory, {key.path.name: key.path.read_bytes() for key in KEYS})
    write_files(key_directory, {KEYS[0].path.name: KEYS[0].path.read_text("utf-8") + FAULTY_CHECK})
    write_files(tmp_path, {f"roster{week}.csv": lms.make_roster(week) for week in (0, 1)})

    def grade_download(week, students, name):
        download = make_download(lms, week, students, tmp_path / name)
        options = ["--roster", tmp_path / f"roster{week}.csv", "--late-penalty", "10"]
        assert run_grade(download, output, *options, key=key_directory) == 0
        return capsys.readouterr().out

    report = grade_download(0, [s for s in STUDENTS if s != LATE], "first.zip")
    assert f"{lms.make_label(0, LATE)}, 01_hyperplanes: missing" in report

    # Two markers split the class on two machines, while late work arrives on the first.
    laptop = shutil.copytree(output, tmp_path / "laptop")
    assert mark_open_answers(output, "--marker", "first", "--share", "1/2") == 2
    assert mark_open_answers(laptop, "--marker", "second", "--share", "2/2") == 2
    grade_download(0, [LATE], "late.zip")
    assert run_command("merge", output, laptop / "gradebook.sqlite") == 0
    type_marks(output, {lms.make_label(0, "Three"): {"project": "1", "comment": "Appeal upheld."}})

    # The corrected check applies to stored submissions, whichever archive is graded next.
    write_files(key_directory, {KEYS[0].path.name: KEYS[0].path.read_bytes()})
    report = grade_download(1, [s for s in STUDENTS if s != ABSENT], "second.zip")
    assert re.findall(r"(\S+), 01_hyperplanes, line: 0.5 -> 1", report) == [
        lms.make_label(0, student).split()[-1] for student in (LATE, "Two")
    ]

    # This time both markers work in one directory.
    counts = [mark_open_answers(output, "--share", share) for share in ("1/2", "2/2")]
    assert sum(counts) == 5
    assert run_command("term", output, "01=40", "02=60") == 0

    second_points = {q.name: q.points for q in KEYS[1].assignment.code_questions}
    expected = [
        {
            "One": 12 + 3,
            "Two": 12 + 2,
            "Three": 10 + 1 + 1.5,
            "Four": 12 + 0,
            "Five": 12 + 2.5 - 1.5,
        },
        {s: sum(second_points.values()) + WRITTEN_SCORES[s] for s in STUDENTS if s != ABSENT},
    ]
    expected[1]["One"] -= second_points["hand_path"]
    for week, key in enumerate(KEYS):
        marks, upload = read_marks(output, key.assignment.name), tmp_path / f"upload{week}"
        assert (
            run_command(
                "export", output, "--roster", tmp_path / f"roster{week}.csv", "--out", upload
            )
            == 0
        )
        grades = lms.read_grades(read_csv(upload / "grades.csv"), week)
        assert grades == {s: f"{expected[week].get(s, 4):.2f}" for s in STUDENTS}
        with zipfile.ZipFile(upload / "feedback.zip") as archive:
            for student, total in expected[week].items():
                row = marks[lms.make_label(week, student)]
                assert (float(row["final_total"]), row["status"], row["unmarked"]) == (
                    total,
                    "ok",
                    "0",
                )
                feedback = lms.read_feedback(archive, week, student)
                assert f"{total:g} of {key.assignment.points}" in feedback
                assert re.findall(r"Comment for (\w+)", feedback) == [student]
                assert ("Appeal upheld." in feedback) == ((week, student) == (0, "Three"))

    term = {re.sub(r"\W|Student", "", row["student"]): row for row in read_csv(output / "term.csv")}
    assert sorted(term) == sorted(STUDENTS)
    for student, row in term.items():
        second = expected[1].get(student, 0) / (sum(second_points.values()) + 3)
        assert float(row["percent"]) == round(40 * expected[0][student] / 15 + 60 * second, 2)
        assert row["missing"] == "02_perceptron" * (student == ABSENT)
