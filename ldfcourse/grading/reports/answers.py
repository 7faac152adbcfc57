"""Read a row's answers back from the gradebook, for display."""

import posixpath
from functools import cached_property

from markupsafe import Markup

from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import Row
from ldfcourse.grading.model.assignment import Question
from ldfcourse.grading.reports.rendering import render_cells
from ldfcourse.grading.submissions.dependencies import slice_program
from ldfcourse.grading.submissions.notebook import (
    MAX_CODE_CHARACTERS,
    Cell,
    Notebook,
    extract_code,
    read_notebook,
)
from ldfcourse.grading.submissions.written import WrittenWork, extract_written_work


class AnswerViewer:
    """Renders parts of the submission that counts for ``row``."""

    def __init__(self, gradebook: Gradebook, row: Row) -> None:
        self._gradebook, self._row = gradebook, row
        self._files = row.submission.files if row.submission else {}
        self._notebook_path = row.submission.notebook_path if row.submission else ""

    def render_answer(self, question: Question) -> Markup:
        """Return a written answer, or the code on which an auto-graded answer depends."""
        if question.is_written:
            return render_cells(self._written.answers.get(question.name, []), self._read_file)
        if not self._row.record:
            return Markup()
        code = extract_code(self._notebook, self._row.record.assignment)
        source = "\n".join(statement.source for statement in slice_program(question.name, code))
        return render_cells([Cell("code", source)] if source else [])

    def render_other_text(self) -> Markup:
        """Return the student's text outside the sections of the written questions."""
        return render_cells(self._written.other, self._read_file)

    def render_notebook(self) -> Markup:
        """Return the whole notebook."""
        return render_cells(self._notebook.cells, self._read_file)

    def list_own_texts(self) -> dict[str, list[str]]:
        """Return the code cells other than checks, modules beside them, and the written answers."""
        code = [c.source for c in self._notebook.cells if c.type == "code"]
        code += [
            self._gradebook.read_file(digest)[:MAX_CODE_CHARACTERS].decode(errors="replace")
            for path, digest in self._files.items()
            if path.endswith(".py") and path != self._notebook_path
        ]
        written = [cell for cells in self._written.answers.values() for cell in cells]
        return {
            "code": [source for source in code if not source.lstrip().startswith("@check(")],
            "prose": [cell.source for cell in written + self._written.other if cell.type != "code"],
        }

    @cached_property
    def _notebook(self) -> Notebook:
        if not self._notebook_path:
            return Notebook([])
        content = self._gradebook.read_file(self._files[self._notebook_path])
        return read_notebook(content, self._notebook_path)

    @cached_property
    def _written(self) -> WrittenWork:
        if self._row.record and self._notebook_path:
            return extract_written_work(self._notebook, self._row.record.assignment)
        # A row from format 1 has each written answer as a file with the question's name.
        texts = {name: self._read_file(name) for name in self._row.grades}
        return WrittenWork({n: [Cell("markdown", t.decode())] for n, t in texts.items() if t}, [])

    def _read_file(self, relative_path: str) -> bytes | None:
        path = posixpath.join(posixpath.dirname(self._notebook_path), relative_path)
        digest = self._files.get(posixpath.normpath(path))
        return self._gradebook.read_file(digest) if digest else None
