"""Parse the book's own markup: boxes and quiz questions.

This module does not import Sphinx, so the notebooks can be generated without the ``book`` extra.
"""

import re
from dataclasses import dataclass
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin

#: The counter that numbers each kind of numbered box.
COUNTER_BY_KIND = {
    "definition": "definition",
    "theorem": "theorem",
    "lemma": "theorem",
    "proposition": "theorem",
    "corollary": "theorem",
    "algorithm": "algorithm",
    "example": "example",
    "exercise": "exercise",
    "practice": "practice",
    "question": "question",
}
#: The title of each kind of unnumbered box.
TITLE_BY_KIND = {
    "objectives": "Objectives",
    "keypoint": "Key point",
    "pitfall": "Pitfall",
    "note": "Note",
    "proof": "Proof",
    "hint": "Hint",
    "solution": "Solution",
}
KINDS = (*COUNTER_BY_KIND, *TITLE_BY_KIND)
COLLAPSED_KINDS = {"proof", "hint", "solution"}
DIFFICULTIES = {"1": "easy", "2": "moderate", "3": "hard"}
EXERCISE_KINDS = ("calculation", "proof", "code", "experiment")
OPTIONAL_SUFFIX = "(optional)"
PUNCTUATED_MATH = re.compile(r'\(?<span class="math [^>]*>[^<]*</span>[.,;:?!)]+')


def create_parser(options: dict[str, bool] | None = None) -> MarkdownIt:
    """Return a parser of the book's MyST, with these options of markdown-it."""
    return (
        MarkdownIt(options_update=options)
        .enable("table")
        .use(front_matter_plugin)
        .use(colon_fence_plugin)
        .use(myst_block_plugin)
        .use(dollarmath_plugin)
    )


parser = create_parser()
#: Several times faster: it leaves the text of each paragraph unparsed.
block_parser = create_parser().disable("inline")


def keep_punctuation_with_math(html: str) -> str:
    """Prevent a line break between an inline formula, which is an SVG, and its punctuation."""
    return PUNCTUATED_MATH.sub(r'<span class="ldf-unbroken">\g<0></span>', html)


@dataclass(frozen=True)
class Directive:
    """A fenced ``{name} title`` block. `gate` is "start" or "end" for half of a pair."""

    name: str
    gate: str
    title: str
    options: dict[str, str]
    body: str


def parse_directive(token: Token) -> Directive | None:
    """Return the directive in a Markdown token, or None if it is not a directive."""
    is_fence = token.type in ("fence", "colon_fence")
    match = is_fence and re.fullmatch(r"\{(.+?)(?:-(start|end))?\}\s*(.*)", token.info.strip())
    if not match:
        return None
    name, gate, title = match.groups("")
    body, options = token.content, {}
    while option := re.match(r":([\w-]+):(.*)\n?", body):
        options[option[1]] = option[2].strip()
        body = body[option.end() :]
    return Directive(name, gate, title, options, body.strip("\n"))


def format_exercise_level(options: dict[str, str]) -> str:
    """Describe an exercise from its options, as in "proof, moderate"."""
    return ", ".join(
        filter(None, [options.get("kind"), DIFFICULTIES.get(options.get("difficulty", ""))])
    )


@dataclass(frozen=True)
class Choice:
    """One answer to a quiz question, and why it is right or wrong."""

    letter: str
    text: str
    correct: bool
    explanation: str

    @property
    def outcome_label(self) -> str:
        return "Right." if self.correct else "Not quite."


def parse_question(body: str) -> tuple[str, list[Choice]]:
    """Split the body of a ``question`` box into its prompt and its choices."""
    prompt, *parts = re.split(r"^- \[([ xX])\] ", body, flags=re.MULTILINE)
    choices = []
    for index, (checkbox, item) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        text, *quoted = re.split(r"^ *> ?", item, flags=re.MULTILINE)
        text, explanation = " ".join(text.split()), dedent("".join(quoted)).strip()
        if not explanation:
            raise ValueError(f"The choice {text!r} needs an explanation: put '  > why' under it.")
        choices.append(Choice(chr(ord("a") + index), text, checkbox != " ", explanation))
    if len(choices) < 2 or sum(choice.correct for choice in choices) != 1:
        raise ValueError("A question needs one choice marked '- [x]' and others marked '- [ ]'.")
    return prompt.strip(), choices
