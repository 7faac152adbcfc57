"""Export the chapters' quizzes as Moodle XML and as QTI 1.2 packages."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from latex2mathml.converter import convert as convert_to_mathml
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from text2qti.config import Config
from text2qti.qti import QTI
from text2qti.quiz import Quiz

from ldfcourse.grading.files import write_atomically
from ldfcourse.publish import markup
from ldfcourse.publish.commonmark import CommonMarkConverter
from ldfcourse.publish.outline import Outline


@dataclass(frozen=True)
class QuizQuestion:
    """A multiple-choice question, in Markdown with its references resolved to text."""

    name: str
    prompt: str
    choices: list[markup.Choice]


def export_quizzes(outline: Outline, output_directory: Path) -> dict[str, list[QuizQuestion]]:
    """Write ``moodle.xml`` and a QTI package for each chapter. Return the questions by title."""
    quizzes = {}
    for chapter, questions in _collect_questions(outline).items():
        page = outline.pages[chapter]
        title = f"Chapter {int(page.heading_numbers[0]):02} {page.title}"
        quizzes[title] = questions
        path = output_directory / "qti" / f"{page.path.stem}.zip"
        write_atomically(path, format_qti(title, questions))
    write_atomically(output_directory / "moodle.xml", format_moodle_xml(quizzes))
    return quizzes


def format_moodle_xml(quizzes: dict[str, list[QuizQuestion]]) -> bytes:
    """Return one category for each quiz. Moodle's own MathJax filter typesets the mathematics."""
    render = _create_renderer(_format_mathjax)
    root = ElementTree.Element("quiz")
    for title, questions in quizzes.items():
        category = ElementTree.SubElement(root, "question", type="category")
        # A single slash would separate nested categories.
        _add_text(category, "category", f"$course$/top/{title.replace('/', '//')}")
        for question in questions:
            element = ElementTree.SubElement(root, "question", type="multichoice")
            _add_text(element, "name", question.name)
            _add_text(element, "questiontext", render(question.prompt), format="html")
            settings = {
                "defaultgrade": "1",
                "single": "true",
                "shuffleanswers": "0",
                "answernumbering": "abc",
            }
            for tag, value in settings.items():
                ElementTree.SubElement(element, tag).text = value
            for choice in question.choices:
                fraction = "100" if choice.correct else "0"
                answer = _add_text(
                    element, "answer", render(choice.text), fraction=fraction, format="html"
                )
                _add_text(answer, "feedback", render(choice.explanation), format="html")
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True)


def format_qti(title: str, questions: list[QuizQuestion]) -> bytes:
    """Return a QTI package. Its mathematics is MathML, so no rendering service is involved."""
    render_html = _create_renderer(_format_mathml)

    def render(text: str) -> str:
        # text2qti passes one line of HTML through, but reads a dollar sign or backslash as LaTeX.
        escapes = {"\n": "&#10;", "$": "&#36;", "\\": "&#92;"}
        return f"<div>{render_html(text).translate(str.maketrans(escapes))}</div>"

    lines = [f"Quiz title: {title}"]
    for number, question in enumerate(questions, start=1):
        lines += [f"Title: {question.name}", f"{number}. {render(question.prompt)}"]
        for choice in question.choices:
            lines += [
                f"{'*' * choice.correct}{choice.letter}) {render(choice.text)}",
                f"... {render(choice.explanation)}",
            ]
    return QTI(Quiz("\n".join(lines) + "\n", config=Config(), source_name=title)).zip_bytes()


def _collect_questions(outline: Outline) -> dict[str, list[QuizQuestion]]:
    questions_by_chapter: dict[str, list[QuizQuestion]] = {}
    for page in outline.pages.values():
        if page.chapter is None:
            continue
        convert = CommonMarkConverter(outline, page, links=False).convert
        names = (name for name in page.box_names if name.startswith("Question "))
        for token in markup.parser.parse(page.path.read_text(encoding="utf-8-sig")):
            if (box := markup.parse_directive(token)) and box.name == "question":
                prompt, choices = markup.parse_question(box.body)
                choices = [
                    markup.Choice(c.letter, convert(c.text), c.correct, convert(c.explanation))
                    for c in choices
                ]
                question = QuizQuestion(next(names), convert(prompt), choices)
                questions_by_chapter.setdefault(page.chapter, []).append(question)
    return questions_by_chapter


def _create_renderer(format_math: Callable[[str, bool], str]) -> Callable[[str], str]:
    parser = MarkdownIt("js-default").use(dollarmath_plugin)
    parser.add_render_rule("math_inline", lambda _, ts, i, *__: format_math(ts[i].content, False))
    parser.add_render_rule("math_block", lambda _, ts, i, *__: format_math(ts[i].content, True))
    return lambda text: parser.render(text).strip()


def _format_mathjax(latex: str, is_block: bool) -> str:
    escaped = html.escape(re.sub(r"\s+", " ", latex).strip(), quote=False)
    return rf"<p>\[{escaped}\]</p>" if is_block else rf"\({escaped}\)"


def _format_mathml(latex: str, is_block: bool) -> str:
    return convert_to_mathml(latex, display="block" if is_block else "inline")


def _add_text(
    parent: ElementTree.Element, tag: str, text: str, **attributes: str
) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, attributes)
    ElementTree.SubElement(element, "text").text = text
    return element
