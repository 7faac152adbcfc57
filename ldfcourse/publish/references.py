"""Report undefined and repeated labels by file and line, before any page is executed."""

import re
from collections.abc import Iterator, Sequence

from ldfcourse.publish import markup
from ldfcourse.publish.commonmark import CODE_OR_ROLE, TEXT_AND_TARGET
from ldfcourse.publish.course import format_suggestion
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.practice import LABEL_PREFIX

SPHINX_LABELS = ("genindex", "search")
CODE_DIRECTIVES = {"code-cell", "code", "code-block", "raw", "raw-cell", "eval-rst"}
NOUN_BY_ROLE = {"ref": "label", "eq": "equation label", "cite": "citation key"}


def check_references(outline: Outline, only: Sequence[str] = ()) -> None:
    """Raise a `ValueError` that lists every wrong label in the pages that `only` selects."""
    pages = outline.all_pages.values()
    paths = [*(page.path for page in pages), *sorted(outline.root.glob("book/practice/*.md"))]
    unchecked = {page.path for page in pages if page.is_skipped or not page.matches_prefixes(only)}
    defined: dict[str, dict[str, str]] = {role: {} for role in NOUN_BY_ROLE}
    defined["ref"] = dict.fromkeys(SPHINX_LABELS, "Sphinx")
    practice_labels = {LABEL_PREFIX + path.stem for path in paths if path.parent.name == "practice"}
    defined["ref"].update(dict.fromkeys(practice_labels, "book/practice"))
    for path in outline.bibliography_files:
        keys = re.findall(r"@\w+\s*[{(]\s*([^,\s]+)", path.read_text(encoding="utf-8-sig"))
        defined["cite"].update(dict.fromkeys(map(str.lower, keys), str(path)))

    errors, uses = [], []
    for path in paths:
        text = path.read_text(encoding="utf-8-sig")
        for role, label, line, is_definition in _iterate_labels(text, 1):
            location = f"{path}:{line}"
            if not is_definition:
                uses += [] if path in unchecked else [(role, label, location)]
            elif first_location := defined[role].get(label.lower()):
                errors.append(f"{location}: {label!r} is already defined at {first_location}.")
            else:
                defined[role][label.lower()] = location
    for role, label, location in uses:
        if label.lower() not in defined[role]:
            suggestion = format_suggestion(label, defined[role])
            errors.append(f"{location}: undefined {NOUN_BY_ROLE[role]} {label!r}.{suggestion}")
    if errors:
        raise ValueError("\n".join(errors))


def _iterate_labels(myst: str, first_line: int) -> Iterator[tuple[str, str, int, bool]]:
    """Yield each definition and use of a label as (role, label, line, is_definition)."""
    for token in markup.block_parser.parse(myst):
        line = first_line + (token.map[0] if token.map else 0)
        if token.type == "myst_target":
            yield "ref", token.content, line, True
        elif token.type == "math_block_label":
            yield "eq", token.info, line, True
        elif token.type == "inline":
            yield from _iterate_uses(token.content, line)
        elif (box := markup.parse_directive(token)) and box.name not in CODE_DIRECTIVES:
            if label := box.options.get("label") or box.options.get("name"):
                yield "eq" if box.name == "math" else "ref", label, line, True
            yield from _iterate_uses(box.title, line)
            yield from _iterate_labels(token.content, line + 1)


def _iterate_uses(text: str, first_line: int) -> Iterator[tuple[str, str, int, bool]]:
    for match in CODE_OR_ROLE.finditer(text):
        role = (match["role"] or "").partition(":")[0]
        if role in NOUN_BY_ROLE:
            explicit = TEXT_AND_TARGET.fullmatch(match["content"])
            target = explicit[2] if explicit else re.sub(r"\{.*?\}", "", match["content"])
            for label in target.split(",") if role == "cite" else [target]:
                yield role, label.strip(), first_line + text.count("\n", 0, match.start()), False
