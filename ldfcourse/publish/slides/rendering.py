"""Render the MyST of a slide as HTML, with the classes that the site's style sheets use."""

from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from ldfcourse.publish import markup
from ldfcourse.publish.commonmark import CommonMarkConverter
from ldfcourse.publish.outline import Outline, Page


class SlideRenderer:
    """Renders the slides of one lecture. References become text, since a deck stands alone."""

    def __init__(self, outline: Outline, chapter: Page) -> None:
        self._outline = outline
        self._converter = CommonMarkConverter(outline, chapter, links=False)
        self._parser = markup.create_parser({"html": False, "typographer": True})
        self._parser.enable("smartquotes").core.ruler.before("inline", "roles", self._convert_roles)
        self._parser.renderer.rules |= {  # type: ignore[attr-defined]
            "math_inline": self._render_inline_math,
            "math_block": self._render_equation,
            "math_block_label": self._render_equation,
            "fence": self._render_code,
            "colon_fence": self._render_box,
        }

    def render(self, myst: str, step: int = 0) -> str:
        """Return blocks that appear at `step`. The answer of a question appears one step later."""
        return self._parser.render(myst, {"step": step})

    def render_inline(self, myst: str) -> str:
        return self._parser.renderInline(myst)

    def _convert_roles(self, state: StateCore) -> None:
        for token in state.tokens:
            if token.type == "inline":
                token.content = self._converter.convert_roles(token.content)

    def _render_inline_math(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return rf'<span class="math notranslate">\({escape(tokens[index].content)}\)</span>'

    def _render_equation(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        token = tokens[index]
        number = self._outline.equation_numbers.get(token.info)
        tag = f'<span class="eqno">({number})</span>' if number else ""
        return rf'<div class="math notranslate">\[{escape(token.content)}\]{tag}</div>'

    def _render_code(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        lexer = get_lexer_by_name(tokens[index].info.strip() or "text")
        return highlight(tokens[index].content, lexer, HtmlFormatter())

    def _render_box(self, tokens: Sequence[Token], index: int, _: Any, env: dict[str, int]) -> str:
        box = markup.parse_directive(tokens[index])
        if box is None or box.name not in markup.KINDS:
            raise ValueError(f"unknown box {tokens[index].info}; use {', '.join(markup.KINDS)}.")
        if box.name == "question":
            return self._render_question(box, env["step"] + 1)
        target = self._outline.targets.get(box.options.get("label", ""))
        name = target.text if target else markup.TITLE_BY_KIND.get(box.name, box.name.title())
        return (
            f'<div class="ldf-box ldf-box-{box.name}"><p class="ldf-box-title">'
            f'<span class="ldf-name">{name}</span>'
            f'<span class="ldf-title">{self.render_inline(box.title)}</span></p>'
            f"{self.render(box.body)}</div>"
        )

    def _render_question(self, box: markup.Directive, answer_step: int) -> str:
        prompt, choices = markup.parse_question(box.body)
        items = "".join(
            f'<li class="{"correct" if choice.correct else "incorrect"}">'
            f'<span class="ldf-letter">{choice.letter}</span>'
            f"<span>{self.render_inline(choice.text)}</span></li>"
            for choice in choices
        )
        answer = next(choice for choice in choices if choice.correct)
        return (
            f'<div class="question">{self.render(prompt)}<ol>{items}</ol>'
            f'<div class="fragment answer" data-fragment-index="{answer_step}">'
            f"{self.render(f'**Answer: ({answer.letter}).** {answer.explanation}')}</div></div>"
        )
