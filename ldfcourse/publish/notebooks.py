"""Write the chapters and the assignments as Jupyter notebooks."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path, PurePosixPath

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ldfcourse.grading.model.assignment import read_assignment
from ldfcourse.grading.model.handouts import read_handout
from ldfcourse.publish import markup, start_page, workspace
from ldfcourse.publish.commonmark import CommonMarkConverter
from ldfcourse.publish.launch import create_install_cell
from ldfcourse.publish.outline import Outline, Page
from ldfcourse.publish.practice import expand_practice

HIDING_TAGS = {"hide-input", "hide-cell", "remove-cell", "remove-input"}
TEST_TAG = "test"


def write_notebooks(
    root: Path,
    output_directory: Path,
    key: Path | None = None,
    *,
    with_tests: bool = False,
    course_path: Path | None = None,
    unreleased: Sequence[str] = (),
) -> tuple[list[Path], list[Path]]:
    """Write the book in `root` to ``chapters`` and ``assignments`` in `output_directory`.

    With `key`, the assignments have their answers filled in. With `with_tests`, the chapters
    also execute their test cells and solutions. Return the notebooks that are now up to date,
    and those skipped because a user has modified them.
    """
    outline = Outline(root, course_path, unreleased)
    files = create_student_files(outline, key=key, with_tests=with_tests)
    return workspace.save_files(files, output_directory)


def create_student_files(
    outline: Outline, *, key: Path | None = None, with_tests: bool = False, only: Sequence[str] = ()
) -> workspace.Files:
    """Return the pages' notebooks and data files, the start page and the playground."""
    pages = [p for p in outline.pages.values() if p.is_notebook and p.matches_prefixes(only)]
    notebooks = {
        PurePosixPath(workspace.START_PAGE_NAME): start_page.create_start_page(
            outline.course, pages
        ),
        PurePosixPath(start_page.PLAYGROUND_NAME): start_page.create_playground(outline.course),
    }
    files = {}
    for page in pages:
        notebooks[page.notebook_path] = create_notebook(
            outline, page, key=key, with_tests=with_tests
        )
        if page.is_assignment:
            for name, content in read_assignment(page.path).read_data_files().items():
                files[page.notebook_path.parent / name] = content
    for path, notebook in notebooks.items():
        files[path] = workspace.serialise_notebook(notebook, path.name)
    return files


def create_notebook(
    outline: Outline,
    page: Page,
    *,
    key: Path | None = None,
    links: bool = True,
    with_tests: bool = False,
) -> NotebookNode:
    """Return a page as a notebook with no outputs and no MyST."""
    if page.is_assignment:
        notebook = read_handout(page.path, key)
    else:
        notebook = _create_chapter_notebook(outline, page, with_tests)
    return convert_notebook(outline, page, notebook, links=links)


def convert_notebook(
    outline: Outline, page: Page, notebook: NotebookNode, *, links: bool
) -> NotebookNode:
    """Convert the MyST in `notebook`, which holds the cells of `page`, and return the notebook."""
    converter = CommonMarkConverter(outline, page, links=links)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _balance_blockquotes(converter.convert(cell.source))
    if references := converter.format_references():
        notebook.cells.append(new_markdown_cell(references, id="references"))
    notebook.cells = [cell for cell in notebook.cells if cell.source or page.is_assignment]
    notebook.cells.insert(0, create_install_cell(outline.course))
    return notebook


def _balance_blockquotes(markdown: str) -> str:
    """A box that holds code opens in one cell and closes in another; each is rendered alone."""
    markdown = markdown.removeprefix("</blockquote>").lstrip()
    tags = re.findall(r"^<(/?)blockquote>$", markdown, re.MULTILINE)
    depths = [0, *accumulate(-1 if closes else 1 for closes in tags)]
    inherited, unclosed = -min(depths), depths[-1] - min(depths)
    return "<blockquote>\n\n" * inherited + markdown + "\n\n</blockquote>" * unclosed


def _create_chapter_notebook(outline: Outline, page: Page, with_tests: bool) -> NotebookNode:
    myst = expand_practice(page.text, outline.root, as_cells=True)
    source = jupytext.reads(myst, fmt="md:myst")
    cells: list[NotebookNode] = []
    student_cells = [c for c in source.cells if TEST_TAG not in c.metadata.get("tags", [])]
    for cell in source.cells if with_tests else _inline_collapsed_code(student_cells):
        if cell.cell_type == "markdown":
            cells += _split_markdown_cell(cell.source)
        else:
            if HIDING_TAGS & set(cell.metadata.get("tags", [])):
                cell.metadata["jupyter"] = {"source_hidden": True}
            cells.append(cell)
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"  # random ids would make every run's files differ
    metadata = {"kernelspec": source.metadata.kernelspec, "language_info": {"name": "python"}}
    return new_notebook(cells=cells, metadata=metadata)


def _inline_collapsed_code(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Convert code cells in a collapsed box to Markdown: ``<details>`` cannot span cells."""
    merged: list[NotebookNode] = []
    in_collapsed_box = False
    for cell in cells:
        if not in_collapsed_box:
            merged.append(cell)
        elif cell.cell_type == "markdown":
            merged[-1].source += f"\n\n{cell.source}"
        elif "remove-cell" not in cell.metadata.get("tags", []):
            merged[-1].source += f"\n\n```python\n{cell.source}\n```"
        if cell.cell_type == "markdown":
            for box in map(markup.parse_directive, markup.parser.parse(cell.source)):
                if box and box.gate and box.name in markup.COLLAPSED_KINDS:
                    in_collapsed_box = box.gate == "start"
    return merged


def _split_markdown_cell(myst: str) -> Iterator[NotebookNode]:
    """Start a cell at each heading and exercise, and add a code cell for the answer."""
    lines = myst.split("\n")
    needs_code = {0: False}  # for each line that starts a cell
    for token in markup.parser.parse(myst):
        box = markup.parse_directive(token)
        if token.map and token.type == "heading_open":
            needs_code[token.map[0]] = False
        elif token.map and box and box.name == "exercise" and box.gate != "end":
            needs_code[token.map[0]] = box.options.get("kind") in ("code", "experiment")
    for first, last in pairwise([*needs_code, len(lines)]):
        yield new_markdown_cell("\n".join(lines[first:last]))
        if needs_code[first]:
            yield new_code_cell("# Your answer")
