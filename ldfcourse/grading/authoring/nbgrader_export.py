"""Write assignments in nbgrader's source format, for courses that already use it."""

import ast
from collections.abc import Iterable
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from ldfcourse.grading import GradingError
from ldfcourse.grading.check_namespace import find_check_call
from ldfcourse.grading.files import write_atomically
from ldfcourse.grading.model.handouts import make_handout
from ldfcourse.grading.model.key import Key

_ALL_OR_NOTHING_NOTE = (
    "**This copy is graded by nbgrader, which uses a different rule.** A question earns its points "
    "only if all its checks pass, with your own versions of the earlier answers."
)
_STUB_BODY = "    raise NotImplementedError"
_SOLUTION_FUNCTION = """def solution(name, steps={steps!r}):
    namespace = {{}}
    for defined, source in steps:
        exec(source, namespace)
        if defined == name:
            return namespace[name]"""
_CONFIGURATION = '''
# Written by ldfcourse: keep hidden checks and solutions out of the students' feedback.
from nbgrader.preprocessors import NbGraderPreprocessor


class KeepOnlyHints(NbGraderPreprocessor):
    """Remove outputs, since a traceback or a printed variable can quote a hidden check."""

    def preprocess_cell(self, cell, resources, index):
        if cell.cell_type == "code":
            is_check = cell.metadata.get("nbgrader", {}).get("grade")
            cell.outputs = [o for o in cell.outputs if is_check and o.output_type == "error"]
            for error in cell.outputs:
                error.traceback = [f"{error.ename}: {error.evalue[:400]}"]
        return cell, resources


c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
    "nbgrader.preprocessors.ClearHiddenTests",
    KeepOnlyHints,
]
'''


def export_course(keys: Iterable[Key], course_directory: Path) -> list[Path]:
    """Write ``source/NAME/NAME.ipynb`` for each key, and extend ``nbgrader_config.py``."""
    files: dict[Path, bytes] = {}
    for key in keys:
        name = key.assignment.name
        contents = {f"{name}.ipynb": nbformat.writes(_make_source_notebook(key)).encode()}
        contents |= key.assignment.read_data_files()
        files |= {course_directory / "source" / name / n: data for n, data in contents.items()}
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise GradingError(f"{path} exists and differs. Move it, or pass another directory.")
    path = course_directory / "nbgrader_config.py"
    configuration = path.read_bytes() if path.exists() else b"c = get_config()\n"
    if not configuration.endswith(_CONFIGURATION.encode()):  # the last setting takes effect
        files[path] = configuration + _CONFIGURATION.encode()
    for path, content in files.items():
        write_atomically(path, content)
    return list(files)


def _make_source_notebook(key: Key) -> NotebookNode:
    notebook = make_handout(key.assignment, {})
    for index, cell in enumerate(notebook.cells):
        if "setup" in cell.metadata.get("tags", ()):
            _label_cell(cell, f"setup-{index}", locked=True)
    if key.assignment.has_partial_credit and notebook.cells[0].cell_type == "markdown":
        notebook.cells[0].source += f"\n\n{_ALL_OR_NOTHING_NOTE}"
    for question in key.assignment.code_questions:
        answer, check = notebook.cells[question.answer_cell], notebook.cells[question.check_cell]
        answer.source = _insert_solution(answer.source, key.solutions[question.name])
        _label_cell(answer, f"{question.name}-answer", solution=True)
        if hidden := _make_hidden_tests(key, question.name):
            check.source += f"\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
        _label_cell(check, question.name, grade=True, locked=True, points=question.points)
    for question in key.assignment.written_questions:
        cell = notebook.cells[question.answer_cell]
        cell.source = key.solutions[question.name]
        _label_cell(cell, question.name, grade=True, solution=True, points=question.points)
    return notebook


def _label_cell(cell: NotebookNode, grade_id: str, **roles: float) -> None:
    defaults = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    cell.metadata["nbgrader"] = {**defaults, "grade_id": grade_id, **roles}


def _insert_solution(stub: str, solution: str) -> str:
    """Mark the solution for nbgrader to remove, keeping the signature or the faulty code."""
    head = stub.removesuffix(_STUB_BODY)
    if head != stub and solution.startswith(head):
        return f"{head}    ### BEGIN SOLUTION\n{solution.removeprefix(head)}\n    ### END SOLUTION"
    return f"{stub}\n\n### BEGIN SOLUTION\n{solution}\n### END SOLUTION"


def _make_hidden_tests(key: Key, name: str) -> str:
    """Return the call that runs one question's hidden checks, with everything that they use."""
    helpers, checks = [], []
    for statement in ast.parse("\n".join(key.hidden.values())).body:
        if not (call := find_check_call(statement)):
            helpers.append(ast.unparse(statement))
        elif ast.literal_eval(call.args[0]) == name:
            checks.append(ast.unparse(statement))
    if not checks:
        return ""
    setup = key.assignment.get_sources("setup")
    if any("solution(" in source for source in helpers + checks):
        steps = [("", source) for source in setup]
        steps += [(q.name, key.solutions[q.name]) for q in key.assignment.code_questions]
        helpers.append(_SOLUTION_FUNCTION.format(steps=steps))
    source = "\n".join([*setup, "check = run_check", *helpers, *checks])
    return (
        "from ldfcourse.grading.nbgrader_runtime import run_hidden_checks\n"
        f"run_hidden_checks({name!r}, globals(), {source!r})"
    )
