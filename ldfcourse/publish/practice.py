"""Read the practice exercises in ``book/practice``, and include them in the chapters.

An exercise expands to ordinary boxes, so the site, the PDF and the notebooks all show it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from ldfcourse.publish import markup

LABEL_PREFIX = "practice-"
INCLUDE_PATTERN = re.compile(r"^:::\{include-practice\} +(\S+) *\n:::$", re.MULTILINE)


@dataclass(frozen=True)
class Practice:
    """One exercise. ``wrong_answers`` pairs words of the expected hint with a wrong answer."""

    path: Path
    title: str
    prompt: str
    stub: str
    check: str
    solution: str
    explanation: str
    wrong_answers: list[tuple[str, str]]


def read_practice(root: Path, name: str) -> Practice:
    """Read ``book/practice/NAME.md`` of the book in ``root``."""
    path = root / "book" / "practice" / f"{name}.md"
    if not path.is_file():
        raise ValueError(f"A page includes the practice exercise {name!r}, but {path} is missing.")
    text = path.read_text(encoding="utf-8-sig").strip()
    lines = text.split("\n")
    blocks = [
        (" ".join(token.info.split()[1:]), token.content.rstrip(), token.map)
        for token in markup.parser.parse(text)
        if token.type == "fence" and token.map and len(token.info.split()) > 1
    ]
    roles = [role for role, _, _ in blocks]
    if (
        not text.startswith("# ")
        or roles[:3] != ["stub", "check", "solution"]
        or not all(role.startswith("wrong: ") for role in roles[3:])
    ):
        raise ValueError(
            f"{path} must have a '# ' title, then blocks labelled 'python stub', 'python check' "
            f"and 'python solution', then any 'python wrong: WORDS'. Its labels are {roles}."
        )
    stub, check, solution = (code for _, code, _ in blocks[:3])
    starts = [*(first for _, _, (first, _) in blocks), len(lines)]
    return Practice(
        path=path,
        title=lines[0].removeprefix("# "),
        prompt="\n".join(lines[1 : starts[0]]).strip(),
        stub=stub,
        check=check,
        solution=solution,
        explanation="\n".join(lines[blocks[2][2][1] : starts[3]]).strip(),
        wrong_answers=[(role.removeprefix("wrong: "), code) for role, code, _ in blocks[3:]],
    )


def expand_practice(myst: str, root: Path, *, as_cells: bool = False) -> str:
    """Replace each ``{include-practice}`` in a page by the exercise and its solution.

    With ``as_cells``, the starting code and the check become cells of a notebook.
    """
    return INCLUDE_PATTERN.sub(
        lambda match: _format_practice(read_practice(root, match[1]), as_cells), myst
    )


def _format_practice(practice: Practice, as_cells: bool) -> str:
    opening = f":::{{practice}} {practice.title}\n:label: {LABEL_PREFIX}{practice.path.stem}"
    if as_cells:
        check = (
            "# Run this cell to check your answer.\n"
            "from ldfcourse.grading.practice import check_practice\n\n\n"
            f"@check_practice\n{practice.check}"
        )
        code = [
            ":::",
            f"```{{code-cell}} ipython3\n{practice.stub}\n```",
            f"```{{code-cell}} ipython3\n:tags: [hide-input]\n\n{check}\n```",
        ]
    else:
        code = [f"```python\n{practice.stub}\n```\n:::"]
    solution = f":::{{solution}}\n```python\n{practice.solution}\n```"
    return "\n\n".join([opening, practice.prompt, *code, solution, f"{practice.explanation}\n:::"])
