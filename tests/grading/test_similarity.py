"""The class page lists copied code and prose, and not honest short solutions."""

from dataclasses import replace

from bs4 import BeautifulSoup

from support.classroom import read_marks, run_command, run_grade
from support.planted_copies import (
    KEY,
    Answers,
    disguise_copy,
    list_planted_pairs,
    read_answers,
    read_listed_pairs,
    store_class,
    write_class,
)

INDEPENDENT = read_answers("independent_answers.md")


def list_pairs(directory, students):
    store_class(write_class(directory / "class", students), directory / "out")
    assert run_command("term", directory / "out") == 0
    return read_listed_pairs(directory / "out")


def test_only_disguised_copies_are_listed(tmp_path):
    students = INDEPENDENT + [disguise_copy(INDEPENDENT[i], i, seed=i) for i in (0, 2, 4)]
    assert list_pairs(tmp_path, students) == list_planted_pairs(students)


def test_copied_prose_is_listed_beside_independent_code(tmp_path):
    students = [*INDEPENDENT[:-1], replace(INDEPENDENT[-1], prose=INDEPENDENT[3].prose.upper())]
    assert list_pairs(tmp_path, students) == {("prose", 3, 7)}


def test_each_pair_of_a_ring_is_listed(tmp_path):
    students = INDEPENDENT + [INDEPENDENT[5]] * 2
    assert {pair[1:] for pair in list_pairs(tmp_path, students)} == {(5, 8), (5, 9), (8, 9)}


def test_what_most_of_the_class_wrote_is_ignored(tmp_path):
    assert list_pairs(tmp_path, INDEPENDENT[:3] + [INDEPENDENT[5]] * 4) == set()


def test_the_handout_is_ignored_even_if_only_two_students_repeat_it(tmp_path):
    prompt = KEY.assignment.cells[0].source.replace("\n", "  ").replace("#", "")
    stubs = "\n".join(KEY.assignment.get_sources("answer"))
    assert list_pairs(tmp_path, INDEPENDENT + [Answers(stubs, prompt)] * 2) == set()


def test_a_pair_is_shown_side_by_side_as_text_and_keeps_its_marks(tmp_path, sandbox_available):
    copied = replace(INDEPENDENT[2], code=f"# <script>x</script>\n{INDEPENDENT[2].code}")
    run_grade(write_class(tmp_path / "class", [*INDEPENDENT[:2], copied, copied]), tmp_path / "out")
    page = BeautifulSoup((tmp_path / "out/class.html").read_bytes(), "html.parser")
    first, second = page.select(".side-by-side.code > div")
    assert (first.a.text, second.a.text) == ("s2", "s3")
    assert any("epoch = epoch + 1" in mark.text for mark in second.select("mark"))
    assert "<script>x</script>" in second.text
    assert page.script is None
    marks = read_marks(tmp_path / "out")
    assert len({(row["total"], row["status"]) for row in marks.values()}) == 1
