import io
import re
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup

from ldfcourse.cli import main
from ldfcourse.exams.quizzes import QuizQuestion, format_moodle_xml, format_qti
from ldfcourse.publish.markup import Choice
from tests.publish.sample_book import ROOT

SOURCE = "".join(p.read_text(encoding="utf-8") for p in sorted(ROOT.glob("book/chapters/*.md")))
CORRECT_INDICES = [
    re.findall(r"^- \[(.)\]", body, re.MULTILINE).index("x")
    for body in re.findall(r"^:::\{question\}(.*?)^:::", SOURCE, re.MULTILINE | re.DOTALL)
]
QUESTION = QuizQuestion(
    "Question 1.1",
    "Is <b> or `a_b * c` worth \\$5?\n\n$$\nx_1 < x_2\n$$",
    [Choice("a", "$a_1 * b_1 * c$", False, "No & no."), Choice("b", "1. Yes", True, "*So.*")],
)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("quizzes")
    assert main(["quizzes", "--out", str(directory)]) == 0
    return directory


def read_qti_items(content):
    with ZipFile(io.BytesIO(content)) as archive:
        manifest = ElementTree.fromstring(archive.read("imsmanifest.xml"))
        path = manifest.find(".//{*}resource[@type='imsqti_xmlv1p2']/{*}file").get("href")
        return ElementTree.fromstring(archive.read(path)).findall(".//{*}item")


def test_moodle_xml_has_every_question_with_its_answer_and_feedback(output_directory):
    root = ElementTree.parse(output_directory / "moodle.xml").getroot()
    assert len(root.findall("question[@type='category']")) == 11
    questions = root.findall("question[@type='multichoice']")
    fractions = [[answer.get("fraction") for answer in q.iter("answer")] for q in questions]
    assert [row.index("100") for row in fractions] == CORRECT_INDICES
    assert all(answer.findtext("feedback/text") for answer in root.iter("answer"))
    text = "".join(text for question in questions for text in question.itertext())
    assert not re.search(r"\$|\{(ref|eq|term|cite)|\b(sec|thm|ch|eq)-[a-z]", text)


def test_qti_has_every_question_with_its_answer_and_feedback(output_directory):
    paths = sorted(output_directory.glob("qti/*.zip"))
    items = [item for path in paths for item in read_qti_items(path.read_bytes())]
    correct_indices = []
    for item in items:
        labels = [label.get("ident") for label in item.findall(".//{*}response_label")]
        condition = item.find(".//{*}respcondition[{*}setvar]")
        correct_indices.append(labels.index(condition.findtext(".//{*}varequal")))
        assert len(item.findall("{*}itemfeedback")) == len(labels)
        page = BeautifulSoup("".join(t.text for t in item.findall(".//{*}mattext")), "html.parser")
        assert not page.find("img")
        assert not re.search(r"[$\\]|\{(ref|eq|term|cite)", page.get_text())
    assert correct_indices == CORRECT_INDICES


def test_moodle_text_stays_text_and_mathematics_is_delimited():
    root = ElementTree.fromstring(format_moodle_xml({"A/B": [QUESTION]}))
    assert root.findtext(".//category/text") == "$course$/top/A//B"
    assert root.findtext(".//questiontext/text") == (
        "<p>Is &lt;b&gt; or <code>a_b * c</code> worth $5?</p>\n<p>\\[x_1 &lt; x_2\\]</p>"
    )
    assert root.findtext(".//answer/text") == r"<p>\(a_1 * b_1 * c\)</p>"


def test_qti_text_stays_text_and_mathematics_is_mathml():
    (item,) = read_qti_items(format_qti("Quiz", [QUESTION]))
    prompt, choice, *_ = (
        BeautifulSoup(text.text, "html.parser") for text in item.findall(".//{*}mattext")
    )
    assert prompt.p.get_text() == "Is <b> or a_b * c worth $5?"
    assert prompt.find("math", display="block").get_text() == "x1<x2"
    assert len(choice.math.find_all("msub")) == 2
