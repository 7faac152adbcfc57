"""Rewrite a page's MyST as Markdown that any notebook viewer shows without an extension."""

import re
from functools import cached_property
from html import unescape
from posixpath import relpath
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pybtex.backends.plaintext import Backend
from pybtex.database import BibliographyData, Entry
from pybtex.database.input.bibtex import Parser
from pybtex.style.formatting.plain import Style

from ldfcourse.publish import markup
from ldfcourse.publish.adaptation import escape_markdown
from ldfcourse.publish.outline import Outline, Page

# A code span comes first, so that a role shown as code stays as it is.
CODE_OR_ROLE = re.compile(r"\{(?P<role>[a-z:]+)\}`(?P<content>[^`]+)`|(`+).+?\3", re.DOTALL)
TEXT_AND_TARGET = re.compile(r"(.*?)\s*<([^<>]+)>", re.DOTALL)
DETAILS_END = "</blockquote>\n</details>"
# Passing the backend by name would make pybtex scan the entry points on every call.
PLAIN_TEXT = Backend()

# Markdown is not read inside <summary>, but notebooks do typeset the maths there.
_inline_html = MarkdownIt().use(dollarmath_plugin)
_inline_html.add_render_rule("math_inline", lambda _, tokens, i, *__: f"${tokens[i].content}$")


class CommonMarkConverter:
    """Converts the Markdown cells of one page, which must be passed in order.

    With `links`, a reference to another notebook links to its file. Disable it for a
    notebook that is downloaded alone.
    """

    def __init__(self, outline: Outline, page: Page, *, links: bool) -> None:
        self.outline, self.page, self.links = outline, page, links
        self._heading_numbers = iter(page.heading_numbers)
        self._box_names = iter(page.box_names)
        self._cited: set[str] = set()

    def convert(self, myst: str) -> str:
        lines, fragments, next_line = myst.split("\n"), [], 0
        for token in markup.parser.parse(myst):
            if token.map is None or token.map[0] < next_line:
                continue
            first, last = token.map
            block = self._convert_block(token, lines[first:last])
            if block is not None:
                fragments += [self.convert_roles("\n".join(lines[next_line:first])), block]
                next_line = last
        fragments.append(self.convert_roles("\n".join(lines[next_line:])))
        return "\n".join(fragments).strip()

    def format_references(self) -> str:
        """Return a section that lists the works cited so far, or "" if there are none."""
        entries = Style().format_entries(self._bibliography.entries[key] for key in self._cited)
        formatted_entries = [entry.text.render(PLAIN_TEXT) for entry in entries]
        return "\n\n".join(["## References", *formatted_entries]) if formatted_entries else ""

    def _convert_block(self, token: Token, lines: list[str]) -> str | None:
        """Return what replaces a block, or None for ordinary text."""
        if token.type in ("myst_target", "myst_line_comment"):
            return ""
        if token.type == "heading_open":
            hashes, _, title = lines[0].partition(" ")
            number = next(self._heading_numbers, "")
            heading = " ".join(filter(None, [hashes, number, self.convert_roles(title)]))
            return heading + (self._format_course_line() if hashes == "#" else "")
        if token.type == "math_block_label":
            number = self.outline.equation_numbers[token.info]
            return "\n".join(lines).rpartition("$$")[0] + rf"\tag{{{number}}} $$"
        if directive := markup.parse_directive(token):
            return self._convert_box(directive) if directive.name in markup.KINDS else ""
        return "\n".join(lines) if token.type == "fence" else None

    def _format_course_line(self) -> str:
        """Return the paragraph that names the course under a title. The front page has its own."""
        course = self.outline.course
        if self.page.name == self.outline.contents["root"]:
            return ""
        return f"\n\n*{escape_markdown(' · '.join(filter(None, [course.title, course.byline])))}*\n"

    def _convert_box(self, box: markup.Directive) -> str:
        collapsed = box.name in markup.COLLAPSED_KINDS and "open" not in box.options
        closing = DETAILS_END if collapsed else "</blockquote>"
        if box.gate == "end":
            return closing
        title = f"**{next(self._box_names)}.** {self.convert_roles(box.title)}"
        if box.name == "exercise":
            title += f" ({markup.format_exercise_level(box.options)})"
        opening = self._open_details(title) if collapsed else f"<blockquote>\n\n{title}"
        body = (
            self._convert_question(box.body) if box.name == "question" else self.convert(box.body)
        )
        return "\n\n".join(filter(None, [opening, body, "" if box.gate else closing]))

    def _convert_question(self, body: str) -> str:
        prompt, choices = markup.parse_question(body)
        fragments = [self.convert(prompt)]
        for choice in choices:
            fragments += [
                self._open_details(f"({choice.letter}) {self.convert_roles(choice.text)}"),
                self.convert(f"**{choice.outcome_label}** {choice.explanation}"),
                DETAILS_END,
            ]
        return "\n\n".join(fragments)

    @staticmethod
    def _open_details(title: str) -> str:
        summary = _inline_html.renderInline(title.strip())
        return f"<details>\n<summary>{summary}</summary>\n<blockquote>"

    def convert_roles(self, text: str) -> str:
        """Replace each reference, citation and other role by its text."""
        return CODE_OR_ROLE.sub(
            lambda match: (
                self._convert_role(match["role"], match["content"]) if match["role"] else match[0]
            ),
            text,
        )

    def _convert_role(self, role: str, content: str) -> str:
        explicit = TEXT_AND_TARGET.fullmatch(content)
        link_text, target = explicit.groups() if explicit else ("", content)
        if description := self.outline.describe_skipped(role, target, link_text):
            return description
        if role == "ref":
            return self._convert_reference(link_text, target)
        if role == "eq":
            return f"({self.outline.equation_numbers.get(target, target)})"
        if role.startswith("cite"):
            return self._convert_citation(
                [key.strip() for key in target.split(",")], role == "cite:t"
            )
        if role in ("term", "index", "doc"):
            return link_text or target
        # The remaining roles name objects of the package.
        return f"`{link_text or (target.rpartition('.')[2] if target.startswith('~') else target)}`"

    def _convert_reference(self, link_text: str, label: str) -> str:
        target = self.outline.targets.get(label)
        if target is None:  # the site's build reports it
            return link_text or label
        link_text = link_text or target.text
        if self.links and target.page.is_notebook and target.page is not self.page:
            url = relpath(target.page.notebook_path, self.page.notebook_path.parent)
            return f"[{link_text}]({url}#{self._format_fragment(target.section)})"
        return link_text

    def _format_fragment(self, heading: str) -> str:
        """Return the id that Jupyter gives a heading: its text, with hyphens for spaces."""
        html = _inline_html.renderInline(self.convert_roles(heading))
        # JupyterLab compares the fragment without decoding it.
        return quote(unescape(re.sub(r"<[^>]*>", "", html)).replace(" ", "-"), safe="(),:'")

    def _convert_citation(self, keys: list[str], is_textual: bool) -> str:
        entries = [
            self._bibliography.entries[key] for key in keys if key in self._bibliography.entries
        ]
        self._cited.update(entry.key for entry in entries)
        template = "{} ({})" if is_textual else "{}, {}"
        text = "; ".join(
            template.format(_format_authors(entry), entry.fields["year"]) for entry in entries
        )
        return text if is_textual else f"({text})"

    @cached_property
    def _bibliography(self) -> BibliographyData:
        return Parser(encoding="utf-8-sig").parse_files(map(str, self.outline.bibliography_files))


def _format_authors(entry: Entry) -> str:
    surnames = [
        " ".join(
            part.render(PLAIN_TEXT) for part in person.rich_prelast_names + person.rich_last_names
        )
        for person in entry.persons.get("author") or entry.persons["editor"]
    ]
    return f"{surnames[0]} et al." if len(surnames) > 2 else " and ".join(surnames)
