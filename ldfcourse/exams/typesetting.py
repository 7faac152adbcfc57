"""Typeset papers and mark schemes. Pandoc converts Markdown and LaTeX to Typst, which makes PDFs.

Both programs and the fonts are in Python wheels, so nothing else has to be installed.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import pypandoc
import typst

from ldfcourse.exams.source import Exam, Fragment, Question
from ldfcourse.grading import GradingError

_MARKDOWN_FORMAT = "commonmark+tex_math_dollars+pipe_tables+smart-raw_html"
_SEPARATOR = "LDFCOURSEFRAGMENTEND"


@dataclass(frozen=True)
class PrintedVersion:
    """The code that is printed on every page of a version, and its two PDF files."""

    code: str
    paper: bytes
    mark_scheme: bytes


def typeset_versions(exam: Exam, versions: list[list[Question]]) -> Iterator[PrintedVersion]:
    """Typeset each version. Equal inputs give equal bytes."""
    fragments = [f for questions in versions for q in questions for f in _iterate_fragments(q)]
    markup = convert_fragments([exam.instructions, *fragments])
    compile_document: Callable[..., Any] = partial(
        typst.compile,
        (files("ldfcourse.exams") / "exam.typ").read_bytes(),
        root=exam.instructions.path.resolve().anchor,  # images have absolute paths
        font_paths=typst.Fonts(),  # the system's fonts supply scripts such as Chinese
        pdf_standards=["a-2b"],  # PDF/A makes a character without a font an error
        timestamp=0,
    )
    for number, questions in enumerate(versions, start=1):
        code = f"{number:02}-{_hash_questions(questions)}"
        documents = []
        for has_solutions in (False, True):
            data = {
                "title": exam.title,
                "course": exam.course,
                "date": exam.date,
                "minutes": exam.minutes,
                "code": code,
                "instructions": markup[exam.instructions],
                "has_solutions": has_solutions,
                "questions": [_describe_question(q, markup, has_solutions) for q in questions],
            }
            try:
                documents.append(compile_document(sys_inputs={"exam": json.dumps(data)}))
            except typst.TypstError as error:
                raise GradingError(f"{exam.instructions.path}: cannot typeset: {error}") from error
        yield PrintedVersion(code, *documents)


def convert_fragments(fragments: Iterable[Fragment]) -> dict[Fragment, str]:
    """Return the Typst markup of each fragment, from one run of Pandoc."""
    unique = list(dict.fromkeys(fragments))
    output = pypandoc.convert_text(
        "".join(f"{fragment.text}\n\n{_SEPARATOR}\n\n" for fragment in unique),
        "typst",
        _MARKDOWN_FORMAT,
        extra_args=["--quiet", "--wrap=none"],
        verify_format=False,
    )
    return {
        fragment: _resolve_images(fragment, _require_converted(fragment, markup.strip()))
        for fragment, markup in zip(unique, output.split(_SEPARATOR), strict=False)
    }


def _iterate_fragments(question: Question) -> Iterator[Fragment]:
    yield from (question.title, question.introduction)
    for part in question.parts:
        yield from (part.prompt, *(step.text for step in part.steps))


def _hash_questions(questions: list[Question]) -> str:
    """Hash the questions alone, so that a corrected mark scheme keeps its paper's code."""
    texts = [[q.introduction.text, *(part.prompt.text for part in q.parts)] for q in questions]
    words = " ".join(text for question_texts in texts for text in question_texts).split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:4].upper()


def _describe_question(
    question: Question, markup: dict[Fragment, str], has_solutions: bool
) -> dict[str, Any]:
    parts = [
        {
            "prompt": markup[part.prompt],
            "points": part.points,
            "space_cm": part.space_cm,
            "steps": [
                {"text": markup[step.text], "points": step.points}
                for step in (part.steps if has_solutions else ())
            ],
        }
        for part in question.parts
    ]
    return {
        "title": markup[question.title],
        "introduction": markup[question.introduction],
        "points": question.points,
        "parts": parts,
    }


def _require_converted(fragment: Fragment, markup: str) -> str:
    """Reject mathematics that Pandoc could not parse, which it writes as escaped text."""
    if markup.count(r"\$") <= fragment.text.count(r"\$"):
        return markup
    escaped = re.search(r"(?:\\\$)+(.*?)(?=\\\$|$)", markup, re.MULTILINE)
    excerpt = re.sub(r"\\(.)", r"\1", escaped[1]) if escaped else ""
    raise fragment.create_error(
        f"cannot typeset the mathematics at {'$' + excerpt[:60]!r}. Check its commands, its "
        r"braces and its closing $. Write \$ for a dollar sign.",
        fragment.text.count("\n", 0, max(fragment.text.find(f"${excerpt[:20]}"), 0)),
    )


def _resolve_images(fragment: Fragment, markup: str) -> str:
    def resolve_path(match: re.Match[str]) -> str:
        path = (fragment.path.parent / match[1]).resolve()
        if not path.is_file():
            line_offset = fragment.text.count("\n", 0, max(fragment.text.find(match[1]), 0))
            raise fragment.create_error(f"the image {path} does not exist.", line_offset)
        rooted_path = Path("/", *path.parts[1:]).as_posix()
        return f"(image({json.dumps(rooted_path, ensure_ascii=False)}"

    return re.sub(r'\(image\("([^"]+)"', resolve_path, markup)
