"""Rosters, lateness, and writing grades and feedback back to an LMS."""

import csv
import io
import zipfile

import pytest

from ldfcourse.grading import GradingError
from ldfcourse.grading.files import format_table
from ldfcourse.grading.lms.roster import read_roster
from ldfcourse.grading.model.key import read_keys
from support.classroom import (
    INSTRUCTOR,
    WRITTEN,
    make_solved,
    read_csv,
    read_marks,
    run_command,
    run_grade,
    type_marks,
    write_files,
)

pytestmark = pytest.mark.usefixtures("sandbox_available")

SOLVED = make_solved()
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,\
Quiz 1 (5500),Homework 1 (5501),Current Score
,,,,,Manual Posting,Manual Posting,
    Points Possible,,,,,15.00,15.00,(read only)
"One, Student",1001,0001,sone,Section A,3.00,,20.00
"Two, Student",1002,0002,stwo,Section A,4.00,7.00,30.00
"Three, Student",1003,0003,sthree,Section A,,EX,
"Four, Student",1004,0004,sfour,Section A,,9.50,
"Student, Test",1099,,test,Section A,,,
"""
GERMAN_MOODLE = """\ufeffID;"Vollständiger Name";E-Mail-Adresse;Status;Gruppe;\
Bewertung;Bestwertung;"Zuletzt geändert (Bewertung)"
Teilnehmer/in17;"Student Eins";eins@example.edu;Abgegeben;"Team B";"8,50";"100,00";-
Teilnehmer/in502;"Student Zwei";zwei@example.edu;Abgegeben;Team_A;;"100,00";-
Teilnehmer/in503;"Student Drei";drei@example.edu;Abgegeben;Team_A;;"100,00";-
"""


def grade_with_roster(directory, files, roster, *options):
    write_files(directory / "in", files)
    write_files(directory, {"roster.csv": roster})
    return run_grade(
        directory / "in", directory / "out", "--roster", directory / "roster.csv", *options
    )


def export(directory, *options, delimiter=","):
    """Return the rows of grades.csv and the names in feedback.zip."""
    arguments = ["--roster", directory / "roster.csv", "--out", directory / "upload", *options]
    assert run_command("export", directory / "out", *arguments) == 0
    text = (directory / "upload/grades.csv").read_text("utf-8-sig")
    with zipfile.ZipFile(directory / "upload/feedback.zip") as feedback:
        return list(csv.reader(io.StringIO(text), delimiter=delimiter)), sorted(feedback.namelist())


def test_canvas_export_changes_only_final_grades(tmp_path, capsys):
    names = [
        "onestudent_1001_901_hw.ipynb",
        "twostudent_1002_902_hw.ipynb",
        "threestudent_1003_903_hw.ipynb",
        "dropped_1050_904_hw.ipynb",
    ]
    grade_with_roster(tmp_path, dict.fromkeys(names, SOLVED), CANVAS)
    report = capsys.readouterr().out
    assert "fourstudent_1004, 01_hyperplanes: missing" in report
    assert "dropped_1050, 01_hyperplanes: not on the roster" in report
    assert "1099" not in report

    marked = ["onestudent_1001", "threestudent_1003", "dropped_1050"]
    type_marks(tmp_path / "out", {student: {WRITTEN: "2.5"} for student in marked})
    expected = list(csv.reader(io.StringIO(CANVAS)))
    expected[3][6] = "14.50"
    table, feedback = export(tmp_path)
    assert table == expected
    assert "onestudent_1001_901_feedback.ipynb" in feedback
    assert f"twostudent_1002: left unchanged (unmarked: {WRITTEN})" in capsys.readouterr().out

    expected[4][6] = "12.00"
    assert export(tmp_path, "--incomplete")[0] == expected
    assert "7.00 replaced by 12" in capsys.readouterr().out


def test_canvas_column_is_chosen_by_title_or_by_option(tmp_path, capsys):
    roster = CANVAS.replace("Homework 1", "Geometry").replace("15.00,(", "12.00,(")
    grade_with_roster(tmp_path, {"onestudent_1001_901_hw.ipynb": SOLVED}, roster)
    assert (
        run_command(
            "export",
            tmp_path / "out",
            "--roster",
            tmp_path / "roster.csv",
            "--out",
            tmp_path / "upload",
        )
        == 1
    )
    assert "--column 01_hyperplanes=" in capsys.readouterr().err
    # The column is worth the auto-graded points alone, and no written answer has been marked.
    assert export(tmp_path, "--column", "01=Geometry")[0][3][5:7] == ["3.00", "12.00"]


def test_zero_given_for_missing_work_is_flagged_when_the_work_arrives(tmp_path):
    grade_with_roster(tmp_path, {"onestudent_1001_901_hw.ipynb": SOLVED}, CANVAS)
    type_marks(tmp_path / "out", {"twostudent_1002": {"line": "0"}})
    run_command("term", tmp_path / "out")
    assert read_marks(tmp_path / "out")["twostudent_1002"]["status"] == "ok"
    grade_with_roster(tmp_path, {"twostudent_LATE_1002_902_hw.ipynb": SOLVED}, CANVAS)
    assert "line has changed" in read_marks(tmp_path / "out")["twostudent_1002"]["status"]


def test_assignment_without_a_canvas_column_is_reported(tmp_path, capsys):
    second = make_solved(key=read_keys(INSTRUCTOR, "02")["02_perceptron"])
    grade_with_roster(
        tmp_path, {"sone/a.ipynb": SOLVED, "sone/b.ipynb": second, "stwo.ipynb": SOLVED}, CANVAS
    )
    assert export(tmp_path, "--incomplete")[0][3][6] == "12.00"
    assert "02_perceptron: no column found" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("titles", "index"),
    [
        (("Lab 1", "Homework 1"), 6),
        (("HW1", "Lab 1"), 5),
        (("Midterm exam", "Attendance week 1"), None),
        (("Assignment 1", "Homework 1"), None),
    ],
)
def test_export_never_guesses_a_column(tmp_path, titles, index):
    roster = CANVAS.replace("Quiz 1 (", "{} (").replace("Homework 1 (", "{} (").format(*titles)
    grade_with_roster(tmp_path, {"onestudent_1001_901_hw.ipynb": SOLVED}, roster)
    if index:
        assert export(tmp_path, "--incomplete")[0][3][index] == "12.00"
    else:
        options = ["--roster", tmp_path / "roster.csv", "--out", tmp_path / "upload"]
        assert run_command("export", tmp_path / "out", *options) == 1


@pytest.mark.parametrize("directory", ["in", "email"])
def test_emailed_correction_keeps_lateness_and_feedback(tmp_path, directory):
    grade_with_roster(tmp_path, {"onestudent_LATE_1001_901_hw.ipynb": make_solved(line="")}, CANVAS)
    for _ in range(2):
        assert (
            run_grade(write_files(tmp_path / directory, {"sone.ipynb": SOLVED}), tmp_path / "out")
            == 0
        )
    marks = read_marks(tmp_path / "out")
    assert (
        len(marks),
        marks["onestudent_1001"]["total"],
        marks["onestudent_1001"]["late_days"],
    ) == (4, "12", "1")
    assert ("replaced the LMS's upload" in marks["onestudent_1001"]["status"]) == (
        directory == "in"
    )
    assert export(tmp_path, "--incomplete")[1] == ["onestudent_LATE_1001_901_feedback.ipynb"]


def test_missing_work_inside_the_next_archive_goes_to_review(tmp_path):
    grade_with_roster(tmp_path, {"onestudent_1001_901_hw.ipynb": SOLVED}, CANVAS)
    second = make_solved(key=read_keys(INSTRUCTOR, "02")["02_perceptron"])
    files = {
        "onestudent_1001_902_a.ipynb": second,
        "twostudent_1002_903_a.ipynb": second,
        "twostudent_1002_904_b.ipynb": SOLVED,
    }
    for _ in range(2):
        run_grade(write_files(tmp_path / "second", files), tmp_path / "out")
    assert (
        "arrived with 02_perceptron"
        in read_marks(tmp_path / "out", "01")["twostudent_1002"]["status"]
    )


def test_year_in_a_file_name_is_not_an_id(tmp_path):
    grade_with_roster(
        tmp_path,
        {"someone 2026.ipynb": SOLVED, "hw_2026_x.ipynb": SOLVED},
        CANVAS.replace("1002", "2026"),
    )
    assert read_marks(tmp_path / "out")["twostudent_2026"]["status"] == "missing"


def test_emailed_file_joins_the_row_of_its_student(tmp_path):
    grade_with_roster(tmp_path, {"onestudent_1001_901_hw.ipynb": make_solved(line="")}, CANVAS)
    files = {"Student One.ipynb": SOLVED, "stwo.ipynb": SOLVED, "hw_0004.ipynb": SOLVED}
    run_grade(write_files(tmp_path / "email", files), tmp_path / "out")
    assert {s: row["total"] for s, row in read_marks(tmp_path / "out").items()} == {
        "onestudent_1001": "12",
        "twostudent_1002": "12",
        "threestudent_1003": "",
        "fourstudent_1004": "12",
    }


def test_anonymous_marks_follow_the_student_once_names_are_known(tmp_path):
    grade_with_roster(tmp_path, {"anon_Ab3xZ_901_hw.ipynb": SOLVED}, CANVAS)
    assert list(read_marks(tmp_path / "out")) == ["anon_Ab3xZ"]
    type_marks(tmp_path / "out", {"anon_Ab3xZ": {WRITTEN: "3"}})
    assert export(tmp_path) == (
        list(csv.reader(io.StringIO(CANVAS))),
        ["anon_Ab3xZ_901_feedback.ipynb"],
    )
    run_grade(
        write_files(tmp_path / "named", {"onestudent_1001_901_hw.ipynb": SOLVED}), tmp_path / "out"
    )
    assert export(tmp_path)[0][3][6] == "15.00"


GROUPS = """name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
"One, Student",1001,0001,sone,Section A,Team 1,71,
"Two, Student",1002,0002,stwo,Section A,Team 1,71,
"Three, Student",1003,0003,sthree,Section A,,,
"Four, Student",1004,0004,sfour,Section A,Team 2,72,
"""


def test_canvas_group_grade_reaches_every_member(tmp_path, capsys):
    files = {"team1_1001_901_hw.ipynb": SOLVED}
    grade_with_roster(tmp_path, files, CANVAS)
    assert "submitted by One, Student under another name" in capsys.readouterr().out
    write_files(tmp_path, {"groups.csv": GROUPS})
    grade_with_roster(tmp_path, files, CANVAS, "--groups", tmp_path / "groups.csv")
    grade_with_roster(tmp_path, files, CANVAS)  # the groups are remembered
    assert "another name" not in capsys.readouterr().out
    assert {s: row["status"] for s, row in read_marks(tmp_path / "out").items()} == {
        "team1_1001": "ok",
        "threestudent_1003": "missing",
        "fourstudent_1004": "missing",
    }
    type_marks(tmp_path / "out", {"team1_1001": {WRITTEN: "3"}})
    assert [row[6] for row in export(tmp_path)[0][3:7]] == ["15.00", "15.00", "EX", "9.50"]
    percents = {row["id"]: row["percent"] for row in read_csv(tmp_path / "out/term.csv")}
    assert percents == {"1001": "100", "1002": "100", "1003": "", "1004": "0"}


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (CANVAS, "has no column canvas_user_id or group_name"),
        (GROUPS + "x,1001,,,,Team 2,72,\n", "row 6: the user 1001 is in two groups"),
        (GROUPS.replace("100", "200"), "gives no student of the roster a group"),
    ],
)
def test_invalid_groups_file_is_refused(tmp_path, capsys, groups, message):
    write_files(tmp_path, {"groups.csv": groups})
    options = ["--groups", tmp_path / "groups.csv"]
    assert grade_with_roster(tmp_path, {"team1_1001_901_hw.ipynb": SOLVED}, CANVAS, *options) == 1
    assert message in capsys.readouterr().err


def test_excused_assignment_is_left_out_of_the_term_total(tmp_path):
    second = make_solved(key=read_keys(INSTRUCTOR, "02")["02_perceptron"])
    run_grade(write_files(tmp_path / "first", {"a.ipynb": SOLVED}), tmp_path / "out")
    run_grade(write_files(tmp_path / "second", {"a.ipynb": second}), tmp_path / "out")

    def type_status(status):
        path = tmp_path / "out/marks.csv"
        rows = read_csv(path)
        rows[1]["status"] = status
        path.write_bytes(format_table([list(rows[0]), *(row.values() for row in rows)]))
        assert run_command("term", tmp_path / "out") == 0
        (row,) = read_csv(tmp_path / "out/term.csv")
        return row["02_perceptron"], row["percent"]

    before = type_status("ok")
    assert type_status("Excused") == ("excused", "80")
    assert type_status("") == before != ("excused", "80")


def test_late_penalty_uses_the_exported_maximum_when_written_questions_are_skipped(tmp_path):
    files = {"onestudent_LATE_1001_901_hw.ipynb": SOLVED}
    grade_with_roster(tmp_path, files, CANVAS.replace("15.00", "12.00"), "--late-penalty", "10")
    assert export(tmp_path)[0][3][6] == "10.80"


@pytest.mark.parametrize("order", [1, -1])
def test_names_that_resemble_canvas_do_not_replace_each_other(tmp_path, capsys, order):
    first, second = ["mid_3001_10234_lee.ipynb", "mid_3001_10567_roy.ipynb"][::order]
    run_grade(write_files(tmp_path / "first", {first: SOLVED}), tmp_path / "out")
    marks = read_marks(tmp_path / "out")
    assert run_grade(write_files(tmp_path / "second", {second: SOLVED}), tmp_path / "out") == 1
    assert "would replace" in capsys.readouterr().err
    assert read_marks(tmp_path / "out") == marks


def test_moodle_group_in_another_language_is_scaled_and_given_to_each_member(tmp_path, capsys):
    grade_with_roster(tmp_path, {"Team A_17_assignsubmission_file/hw.ipynb": SOLVED}, GERMAN_MOODLE)
    assert {s: row["status"] for s, row in read_marks(tmp_path / "out").items()} == {
        "Student Eins_17": "missing",
        "Team A_17": "ok",
    }
    type_marks(tmp_path / "out", {"Team A_17": {WRITTEN: "0"}})
    table, feedback = export(tmp_path, delimiter=";")
    assert [row[5] for row in table] == ["Bewertung", "8,50", "80.00", "80.00"]
    assert feedback == ["Team A_17_assignsubmission_file_/feedback.html"]
    assert "scaled from 15 to 100" in capsys.readouterr().out
    percents = {row["id"]: row["percent"] for row in read_csv(tmp_path / "out/term.csv")}
    assert percents == {"eins@example.edu": "0", "zwei@example.edu": "80", "drei@example.edu": "80"}


def test_anonymous_moodle_worksheet_is_matched_by_participant(tmp_path):
    roster = "Identifier,Status,Grade,Maximum grade\n"
    roster += "Participant 501,Submitted,,15.00\nParticipant 502,No submission,,15.00\n"
    grade_with_roster(tmp_path, {"Participant_501_assignsubmission_file/hw.ipynb": SOLVED}, roster)
    assert read_marks(tmp_path / "out")["Participant_502"]["status"] == "missing"
    assert [row[2] for row in export(tmp_path, "--incomplete")[0]] == ["Grade", "12.00", ""]


@pytest.mark.parametrize(
    ("files", "roster", "missing"),
    [
        (
            {"HW 1_sone_attempt_2026-03-03-14-00-01_hw.ipynb": SOLVED},
            '"Last Name"\t"Username"\r\n"One"\t"sone"\r\n"Two"\t"007"\r\n'.encode("utf-16"),
            "007",
        ),
        (
            {"10001-500001 - Student One - Mar 3, 2026 201 PM/hw.ipynb": SOLVED},
            "OrgDefinedId,Last Name,First Name,End-of-Line Indicator\n"
            "#001,One,Student,#\n#007,Two,Student,#\n",
            "Student Two_007",
        ),
        (
            {
                "submission_1/hw.ipynb": SOLVED,
                "submission_metadata.yml": "submission_1:\n"
                "  :created_at: 2026-03-04 02:00:00.000000000 Z\n"
                "  :submitters:\n  - :name: S. One\n    :sid: '001'",
            },
            "Name,SID,Email\nStudent One,001,one@example.edu\nStudent Two,007,two@example.edu\n",
            "Student Two_007",
        ),
    ],
)
def test_other_systems_give_missing_students_and_lateness(tmp_path, files, roster, missing):
    options = ["--due", "2026-03-02 14:00", "--late-penalty", "10"]
    assert grade_with_roster(tmp_path, files, roster, *options) == 0
    marks = read_marks(tmp_path / "out")
    assert marks.pop(missing)["status"] == "missing"
    ((student, row),) = marks.items()
    assert [row[column] for column in ("total", "late_days", "late_penalty", "final_total")] == [
        "12",
        "2",
        "3",
        "9",
    ]
    type_marks(tmp_path / "out", {student: {"late_days": "0"}})
    run_grade(tmp_path / "in", tmp_path / "out")
    assert read_marks(tmp_path / "out")[student]["final_total"] == "12"


def test_brightspace_namesakes_are_rejected(tmp_path, capsys):
    roster = "OrgDefinedId,Last Name,First Name\n#1,One,Student\n#2,One,Student\n"
    assert grade_with_roster(tmp_path, {"10001-500001 - Student One/hw.ipynb": SOLVED}, roster) == 1
    assert "2 students named Student One" in capsys.readouterr().err


def test_moodle_namesakes_stay_apart_in_the_term_sheet(tmp_path):
    files = {f"Li Na_{number}_assignsubmission_file/hw.ipynb": SOLVED for number in (501, 502)}
    run_grade(write_files(tmp_path / "in", files), tmp_path / "out")
    assert [row["student"] for row in read_csv(tmp_path / "out/term.csv")] == [
        "Li Na_501",
        "Li Na_502",
    ]


@pytest.mark.parametrize("roster", [CANVAS, GERMAN_MOODLE[1:]])
@pytest.mark.parametrize("preamble", ["sep=;\n", "Class list\n\n"])
def test_resaved_roster_reads_the_same(tmp_path, roster, preamble):
    header, _, body = roster.partition("\n")
    resaved = f"{preamble}{header.upper()}\n{body}".replace("\n", "\r\n").encode("cp1252")
    write_files(tmp_path, {"clean.csv": roster, "resaved.csv": resaved})
    clean, other = (read_roster(path).roster.enrolments for path in tmp_path.iterdir())
    assert clean == other


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        (b"PK\3\4", "Save it as CSV"),
        ("First name,Last name\nStudent,One\n", "grading worksheet"),
        ("Student,ID,Section\n", "lists no student"),
        (CANVAS.replace("1002", "1001"), "rows 4 and 5"),
    ],
)
def test_unusable_roster_is_rejected(tmp_path, content, message):
    with pytest.raises(GradingError, match=message):
        read_roster(write_files(tmp_path, {"roster.csv": content}) / "roster.csv")
