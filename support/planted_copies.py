"""A class of independent answers to assignment 2, among which disguised copies are planted."""

import ast
import builtins
import random
import re
from dataclasses import dataclass, replace
from pathlib import Path

from nbformat.v4 import new_code_cell

from ldfcourse.grading.gradebook import intake
from ldfcourse.grading.model.handouts import make_handout
from ldfcourse.grading.model.key import read_keys
from ldfcourse.grading.model.students import Roster
from ldfcourse.grading.output import open_output
from ldfcourse.grading.submissions.collection import open_collection
from support.classroom import INSTRUCTOR, write_files

DATA_DIRECTORY = Path(__file__).parent / "data"
KEY = read_keys(INSTRUCTOR, "02")["02_perceptron"]


@dataclass(frozen=True)
class Answers:
    code: str
    prose: str
    #: For a copy, the index of its source and the kinds of text that were copied.
    source: int | None = None
    copied_kinds: tuple[str, ...] = ()
    disguise: str = ""


def read_answers(name):
    """Read a file of students, each under ``## independent`` or ``## copy of N: KINDS: HOW``."""
    text = (DATA_DIRECTORY / name).read_text(encoding="utf-8")
    pattern = (
        r"^## (?:independent|copy of (\d+): ([a-z ]+): (.+?))\n+"
        r"```python\n(.*?)^```\n(.*?)(?=^## |\Z)"
    )
    return [
        Answers(code, prose.strip(), int(source) if source else None, tuple(kinds.split()), how)
        for source, kinds, how, code, prose in re.findall(pattern, text, re.MULTILINE | re.DOTALL)
    ]


class _Disguise(ast.NodeTransformer):
    """Rename every variable and parameter, and insert statements that do nothing."""

    def __init__(self, tree, rng):
        functions = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        given = {"np", "scales", "X_units", "y_units", "unit_updates"}
        self.kept_names, self.rng = {*functions, *given, *vars(builtins)}, rng

    def rename(self, name):
        return name if name in self.kept_names else f"my_{name[::-1]}"

    def visit_Name(self, node):
        return ast.Name(self.rename(node.id), node.ctx)

    def visit_arg(self, node):
        return ast.arg(self.rename(node.arg))

    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        filler = self.rng.choice(["verbose = False", "pass", "assert True", "unused = []"])
        node.body.insert(self.rng.randrange(len(node.body)), ast.parse(filler).body[0])
        return node


def disguise_copy(answers, source, seed):
    """Return a copy with new names, order and layout, no comments, and one word in 8 replaced."""
    rng, tree = random.Random(seed), ast.parse(answers.code)
    tree = _Disguise(tree, rng).visit(tree)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    others = [node for node in tree.body if node not in functions]
    tree.body = [*rng.sample(functions, len(functions)), *others]
    words = ["indeed" if rng.random() < 1 / 8 else word for word in answers.prose.split()]
    return replace(
        answers,
        code=ast.unparse(ast.fix_missing_locations(tree)),
        prose=" ".join(words),
        source=source,
        copied_kinds=("code", "prose"),
        disguise="automatic",
    )


def read_mixed_class():
    """Return the students of both files, and three automatic copies."""
    first, second = read_answers("independent_answers.md"), read_answers("second_class.md")
    shifted = [a if a.source is None else replace(a, source=a.source + len(first)) for a in second]
    copies = [disguise_copy(first[index], index, seed=index) for index in (0, 2, 4)]
    return first + shifted + copies


def list_planted_pairs(students):
    """Return the kind and the two indices of each copy."""
    return {
        (kind, answers.source, index)
        for index, answers in enumerate(students)
        for kind in answers.copied_kinds
    }


def write_class(directory, students):
    """Write each student's notebook as ``s<index>.ipynb``."""
    (written,) = KEY.assignment.written_questions
    for index, answers in enumerate(students):
        notebook = make_handout(KEY.assignment, {written.name: answers.prose})
        notebook.cells.insert(-1, new_code_cell(answers.code))
        write_files(directory, {f"s{index}.ipynb": notebook})
    return directory


def store_class(source, output_directory):
    """Add the notebooks to a gradebook without executing them, which similarity does not need."""
    with (
        open_collection(source, [KEY.assignment], Roster()) as collection,
        open_output(output_directory, create=True) as output,
        output.gradebook.transaction(),
    ):
        intake.store_key(output.gradebook, KEY)
        intake.add_collection(output.gradebook, collection, str(source))


def read_listed_pairs(output_directory):
    """Return the kind and the two indices of each pair on the class page."""
    page = (output_directory / "class.html").read_text(encoding="utf-8")
    matches = re.findall(r"s(\d+) and s(\d+): \d+% of the shorter one's own (code|prose)", page)
    return {(kind, *sorted([int(first), int(second)])) for first, second, kind in matches}
