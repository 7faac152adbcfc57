"""Draw the numbers of each version, and fill them into the questions and mark schemes."""

import pkgutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ldfcourse.exams.source import Exam, Fragment, Question
from ldfcourse.grading import GradingError
from ldfcourse.grading.model.generation import derive_seed, import_generators, substitute_values

MAX_REDRAWS = 20


def draw_versions(exam: Exam, secret: bytes, version_count: int) -> list[list[Question]]:
    """Return each version's questions. A version does not depend on ``version_count``."""
    versions, used_questions = [], set[Question]()
    for number in range(1, version_count + 1):
        questions = []
        for pool in exam.pools:
            # The versions cycle through a pool, so that its questions are used equally often.
            names = [question.title.path.stem for question in pool]
            index = (derive_seed(secret, "exam", exam.name, *names) + number) % len(pool)
            question = pool[index]
            rng = np.random.default_rng(
                derive_seed(secret, "exam", exam.name, names[index], number)
            )
            for _ in range(MAX_REDRAWS if question.generator or question.code else 1):
                filled = fill_question(question, compute_values(question, rng))
                if filled not in used_questions:
                    break
            used_questions.add(filled)
            questions.append(filled)
        versions.append(questions)
    return versions


def compute_values(question: Question, rng: np.random.Generator) -> dict[str, Any]:
    """Call the question's generator, run its code, and return the names that they define."""
    values: dict[str, Any] = {"np": np, "rng": rng}
    path = question.title.path.resolve()
    directory = next((p for p in path.parents if (p / "generators").is_dir()), path.parent)
    with import_generators(directory):
        if generator := question.generator:
            with _locate_errors(generator):
                inputs = pkgutil.resolve_name(f"generators.{generator.text}")(rng)
                for name, value in inputs.items():
                    values[name] = np.array(value) if isinstance(value, list) else value
        for cell in question.code:
            with _locate_errors(cell), np.errstate(divide="raise", invalid="raise"):
                # The leading newlines give a traceback the line numbers of the file.
                exec(compile("\n" * (cell.line - 1) + cell.text, str(cell.path), "exec"), values)
    return values


def fill_question(question: Question, values: dict[str, Any]) -> Question:
    """Return the question with every placeholder replaced by its value."""
    return replace(
        question,
        title=_fill_fragment(question.title, values),
        introduction=_fill_fragment(question.introduction, values),
        parts=tuple(
            replace(
                part,
                prompt=_fill_fragment(part.prompt, values),
                steps=tuple(replace(s, text=_fill_fragment(s.text, values)) for s in part.steps),
            )
            for part in question.parts
        ),
    )


def _fill_fragment(fragment: Fragment, values: dict[str, Any]) -> Fragment:
    try:
        return replace(fragment, text=substitute_values(fragment.text, values, ""))
    except GradingError as error:
        line_offset = (_find_error_line(error.__cause__ or error, "<template>") or 1) - 1
        raise GradingError(f"{fragment.locate(line_offset)}{error}") from error


def _find_error_line(error: BaseException, filename: str) -> int | None:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == filename]
    return frames[-1].lineno if frames else getattr(error, "lineno", None)


@contextmanager
def _locate_errors(source: Fragment) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        line = _find_error_line(error, str(source.path)) or source.line
        raise GradingError(f"{source.path}:{line}: {type(error).__name__}: {error}") from error
