"""Transform the doctree for LaTeX, which has no collapsed boxes, controls or notebook links."""

from typing import Any

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging, texescape

from ldfcourse.publish.boxes import box
from ldfcourse.publish.outline import API_PAGE_PREFIX, Outline

logger = logging.getLogger(__name__)

EXCLUDED_PAGE_PREFIXES = ("book/assignments/", API_PAGE_PREFIX)
LINE_LENGTH = 90  # characters of code that fit across the page; the package's lines have up to 100
LONG_TABLE_LENGTH = 2000  # characters above which a table may not fit on one page


def _raw_latex(source: str) -> nodes.raw:
    return nodes.raw("", source, format="latex")


def _escape(text: str) -> str:
    return texescape.escape(text, "xelatex")


def set_title_page(app: Sphinx, env: BuildEnvironment) -> None:
    """Runs late: Jupyter Book sets ``latex_documents`` after configuring the extensions."""
    if app.builder.format == "latex":
        course = app.ldf_outline.course  # type: ignore[attr-defined]
        start, filename, _, author, *rest = app.config.latex_documents[0]
        author = _escape(course.byline) or author
        app.config.latex_documents = [(start, filename, _escape(course.title), author, *rest)]


class ConvertOutputsToLatex(SphinxPostTransform):
    """Give figures their captions and tables their rules, and remove hidden code."""

    default_priority = 2  # before MyST-NB selects one MIME type for each output
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        for node in list(self.document.findall(nodes.container)):
            if node.get("nb_element") == "mime_bundle":
                self._convert_output(node)
            elif node.get("hide_mode") == "all":
                node.parent.remove(node)
            elif node.get("hide_mode") == "input":
                del node[0]

    def _convert_output(self, bundle: nodes.container) -> None:
        outputs = {output["mime_type"]: output for output in bundle.children}
        html = outputs["text/html"].astext() if "text/html" in outputs else ""
        if "application/pdf" in outputs:
            caption = outputs["text/plain"].astext() if "text/plain" in outputs else ""
            still = outputs["application/pdf"].next_node(nodes.image)
            bundle.replace_self(
                nodes.container(
                    "",
                    _raw_latex(r"\begin{ldfstill}"),
                    still,
                    _raw_latex(_format_caption(caption) + r"\end{ldfstill}"),
                )
            )
        elif "<svg" in html:
            logger.warning(
                "A figure has no PDF output: use `ldfcourse build --pdf`.", location=bundle
            )
        elif tables := BeautifulSoup(html, "html.parser").find_all("table"):
            bundle.replace_self([_raw_latex(_format_table(table)) for table in tables])


def _tag_equation(equation: nodes.math_block, tag: str) -> nodes.math_block:
    opening = rf"\begin{{equation}}{tag}\begin{{split}}"
    source = opening + equation.astext().strip() + "\n\\end{split}\\end{equation}"
    return nodes.math_block("", source, nowrap=True)


def _append_qed_symbol(proof: list[nodes.Node]) -> None:
    """Put the square on the proof's last line, so that no page break precedes it."""
    match proof:
        case [*_, nodes.paragraph() as last]:
            last.append(_raw_latex(r"\ldfqed"))
        case [*_, nodes.math_block() as last] if not last.get("label"):
            proof[-1] = _tag_equation(last, r"\tag*{$\blacksquare$}")
        case _:
            proof.append(nodes.paragraph("", "", _raw_latex(r"\ldfqed")))


def _format_caption(text: str) -> str:
    return r"\ldfcaption{" + r"\par ".join(map(_escape, text.splitlines())) + "}"


def _format_table(table: Tag) -> str:
    """Typeset an HTML table, such as a DataFrame's."""
    rows = table.find_all("tr")
    grid: dict[tuple[int, int], str] = {}
    for i, row in enumerate(rows):
        j = 0
        for cell in row.find_all(["th", "td"]):
            while (i, j) in grid:  # occupied by a cell that spans rows or columns
                j += 1
            height, width = (int(str(cell.get(span, "1"))) for span in ("rowspan", "colspan"))
            grid |= {
                (i + row_offset, j + column_offset): ""
                for row_offset in range(height)
                for column_offset in range(width)
            }
            grid[i, j] = _escape(cell.get_text(" ", strip=True))
    column_count = 1 + max(j for _, j in grid)
    lines = [
        "{}" + " & ".join(grid.get((i, j), "") for j in range(column_count)) + r" \\"
        for i in range(len(rows))
    ]
    lines.insert(len(table.select("thead tr")) or 1, r"\midrule")
    caption = _format_caption(table.caption.get_text()) if table.caption else ""
    return "\n".join([rf"\ldftable{{l{'r' * (column_count - 1)}}}{{", *lines, f"}}{{{caption}}}"])


def _allow_page_breaks(table: nodes.table) -> None:
    """Make ``table`` a longtable, which needs fixed column widths in order to wrap its text."""
    column_count = len(list(table.findall(nodes.colspec)))
    column = rf">{{\raggedright\arraybackslash}}\X{{1}}{{{column_count}}}"
    table["classes"].append("longtable")
    specification = addnodes.tabular_col_spec(spec=column * column_count)
    table.parent.insert(table.parent.index(table), specification)


class ArrangeLatexBook(SphinxPostTransform):
    """Arrange the chapters, collect the answers in an appendix, and typeset the boxes."""

    default_priority = 400  # after references are resolved
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        outline: Outline = self.app.ldf_outline  # type: ignore[attr-defined]
        self._remove_excluded_pages()
        book = self._arrange_chapters(outline)
        self._collect_answers(book, outline)
        non_ascii_codes = sorted(
            {ord(character) for character in book.astext() if ord(character) > 0xA0}
        )
        book.insert(1, _raw_latex("".join(rf"\ldffallback{{{code}}}" for code in non_ascii_codes)))
        for node in list(self.document.findall(box)):
            self._typeset_box(node)
        self._fit_tables_and_code()
        for node in list(self.document.findall(nodes.math_block)):
            if node.get("label"):
                # Use the outline's number instead of LaTeX's counter.
                label = f"equation:{node['docname']}:{node['label']}"
                node.parent.replace(
                    node, _tag_equation(node, rf"\tag{{{node['number']}}}\label{{{label}}}")
                )
        for node in list(self.document.findall(nodes.citation)):
            # Sphinx would move these to a second bibliography, under numeric labels.
            anchor = rf"\ldfwork{{cite.{node['docname']}:{node['ids'][0]}}}"
            entry = nodes.paragraph("", "", _raw_latex(anchor), *node[-1].children)
            node.parent.replace(node, entry)

    def _remove_excluded_pages(self) -> None:
        for page in list(self.document.findall(addnodes.start_of_file)):
            if page["docname"].startswith(EXCLUDED_PAGE_PREFIXES):
                page.parent.remove(page)
        for link in list(self.document.findall(nodes.reference)):
            if link.get("refuri", "").removeprefix("%").startswith(EXCLUDED_PAGE_PREFIXES):
                link.parent.replace(link, link.children)

    def _arrange_chapters(self, outline: Outline) -> nodes.section:
        """Make the introduction a chapter like the rest, and number only the numbered ones."""
        introduction = self.document.next_node(nodes.section)
        book = nodes.section("", nodes.title("", self.config.project))  # LaTeX skips this title
        introduction.parent.replace(introduction, book)
        book += [_raw_latex(r"\ldfunnumbered"), introduction]
        for part in [node for node in introduction if "toctree-wrapper" in node["classes"]]:
            introduction.remove(part)
            for page in part.children:
                number = outline.pages[page["docname"]].heading_numbers[0]
                book += [
                    _raw_latex(rf"\ldfnumbered{{{number}}}" if number else r"\ldfunnumbered"),
                    page,
                ]
        return book

    def _collect_answers(self, book: nodes.section, outline: Outline) -> None:
        by_chapter: dict[str, list[nodes.Node]] = {}
        name = ""
        for node in list(book.findall(box)):
            if node["kind"] in ("exercise", "practice", "question"):
                name = node[0][0].astext()
            if node["kind"] == "question":
                answer = self._extract_answer(node)
            elif node["kind"] == "solution":
                node.parent.remove(node)
                answer = node
            else:
                continue
            answer[0][:] = [nodes.inline("", name, classes=["ldf-name"])]
            chapter = outline.pages[node["page"]].chapter or node["page"]
            page = addnodes.start_of_file("", answer, docname=node["page"])
            by_chapter.setdefault(chapter, []).append(page)
        if by_chapter:
            answers = nodes.section("", nodes.title("", "Answers and solutions"))
            for chapter, content in by_chapter.items():
                answers += nodes.section("", self.env.titles[chapter].deepcopy(), *content)
            # The bibliography is the last page of the contents, and stays last.
            book.insert(len(book) - 1, [_raw_latex(r"\ldfunnumbered"), answers])

    @staticmethod
    def _extract_answer(question: box) -> box:
        """Remove the explanations from a question's choices, and return them as a box."""
        answer = box("", question[0].deepcopy(), kind="solution")
        for choice in [node for node in question if isinstance(node, box)]:
            letter, text = choice[0].children
            label = rf"\ldfchoice{{{letter.astext()}}}"
            line = nodes.paragraph("", "", _raw_latex(label), *text.children)
            question.replace(choice, [_raw_latex(r"\nopagebreak"), line])
            choice[1].insert(0, _raw_latex(label))
            answer += choice[1:]
        return answer

    def _fit_tables_and_code(self) -> None:
        for cell in self.document.findall(nodes.entry):
            if not cell.astext():
                cell.clear()  # an empty paragraph would double the row's height
        for table in list(self.document.findall(nodes.table)):
            if len(table.astext()) > LONG_TABLE_LENGTH:
                _allow_page_breaks(table)
        for code in list(self.document.findall(nodes.literal_block)):
            if any(len(line) > LINE_LENGTH for line in code.astext().splitlines()):
                smaller = nodes.container("", code.deepcopy(), classes=["ldf-wide"])
                code.parent.replace(code, smaller)

    @staticmethod
    def _typeset_box(node: box) -> None:
        title, *body = node.children
        anchor = [nodes.target("", "", ids=node["ids"])] if node["ids"] else []
        opening = _raw_latex(rf"\begin{{ldf{node['kind']}}}")
        heading = nodes.paragraph(
            "", "", *anchor, _raw_latex(r"\ldfheading{"), *title.children, _raw_latex("}")
        )
        if node["kind"] == "proof":
            _append_qed_symbol(body)
        closing = _raw_latex(rf"\end{{ldf{node['kind']}}}")
        node.parent.replace(node, [opening, heading, *body, closing])
