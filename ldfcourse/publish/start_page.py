"""The two notebooks that are not pages of the book: the lab's start page, and the playground."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ldfcourse.publish.course import CourseConfig
from ldfcourse.publish.launch import create_install_cell
from ldfcourse.publish.outline import Page

PLAYGROUND_NAME = "playground.ipynb"

_START_TEXT = f"""\
Open a notebook from the lists below, and choose **Run All Cells** in the **Run** menu. Then change
the data or the code, and run the cell again. A notebook that you have saved is never replaced. To
get a fresh copy, rename the notebook and start `ldfcourse lab` again.

In the [playground]({PLAYGROUND_NAME}) you place samples with the mouse and compare the classifiers.

The first call of a method can take several seconds, because its inner loop is compiled.
`ldfcourse lab` compiles these loops in the background, and stores them for later sessions."""
_ASSIGNMENTS_TEXT = "The last cell of an assignment gives your score on the visible checks."
_PLAYGROUND_TEXT = """\
# Playground

Run the cell below. Click to add a sample, drag a sample to move it, and right-click to remove it.
The classifier is fitted again after each change. To start from your own samples with two
features, call `viz.playground(X, y)`."""


def create_start_page(course: CourseConfig, pages: Iterable[Page]) -> NotebookNode:
    """Return a notebook that links to the notebook of each of `pages`."""
    chapters, assignments = ["## Chapters\n"], ["## Assignments\n", f"{_ASSIGNMENTS_TEXT}\n"]
    for page in pages:
        title = f"{page.heading_numbers[0]} {page.title}".strip()
        indent = "  " * (page.chapter not in (None, page.name))
        link = f"{indent}- [{title}]({quote(str(page.notebook_path))})"
        (assignments if page.is_assignment else chapters).append(link)
    plain_title = re.sub(
        r"[\\`*_\[\]$&<>#~]", lambda match: f"<span>&#{ord(match[0])};</span>", course.title
    )
    texts = [f"# {plain_title}\n\n{_START_TEXT}"]
    texts += ["\n".join(lines) for lines in (chapters, assignments) if "](" in lines[-1]]
    return _create_notebook(course, map(new_markdown_cell, texts))


def create_playground(course: CourseConfig) -> NotebookNode:
    code = "from ldfcourse import viz\n\nviz.playground()"
    return _create_notebook(course, [new_markdown_cell(_PLAYGROUND_TEXT), new_code_cell(code)])


def _create_notebook(course: CourseConfig, cells: Iterable[NotebookNode]) -> NotebookNode:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new_notebook(cells=[create_install_cell(course)], metadata={"kernelspec": kernel})
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
        notebook.cells.append(cell)
    return notebook
