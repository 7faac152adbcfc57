"""A class whose students each have their own variant."""

import nbformat

from ldfcourse.grading.model.stamps import parse_stamps, read_secret
from ldfcourse.grading.model.variants import open_generator
from support.classroom import INSTRUCTOR, KEY, run_command, write_files

SECRET = "0123456789abcdef" * 4


def format_canvas_roster(numbers):
    rows = [f'"Student, N{n}",{1000 + n},S{n:04},login{n},A,' for n in numbers]
    header = "Student,ID,SIS User ID,SIS Login ID,Section,Homework 1 (5501)"
    return "\n".join([header, "    Points Possible,,,,,15.00", *rows, ""])


def get_label(number):
    return f"studentn{number}_{1000 + number}"


def hand_out(directory, roster, prefix="01", *, output_name="handouts", key=INSTRUCTOR):
    """Run ``ldfcourse notebooks`` with the roster and a fixed secret, and return its status."""
    write_files(directory, {"roster.csv": roster, "course.secret": SECRET})
    options = ["--roster", directory / "roster.csv", "--secret", directory / "course.secret"]
    return run_command(
        "notebooks", directory / output_name, "--key", key, *options, "--only", prefix
    )


def read_own_handout(directory, label):
    (path,) = directory.glob(f"handouts/students/{label}/*.ipynb")
    return nbformat.read(path, 4)


def create_variant_key(directory, notebook, student, key=KEY):
    """Return the key to the variant in ``notebook``, whose owner has the ID ``student``."""
    (stamp,) = parse_stamps(notebook.metadata.ldfcourse.variant)
    secret = read_secret(directory / "course.secret")
    with open_generator(key) as generator:
        variant = generator.create_variant(secret, student, stamp.draw_indices)
    return key.apply_values(variant.values)


def fill_answers(notebook, answers, key=KEY):
    """Type ``answers`` into a handout, and return it."""
    cells = {cell.id: cell for cell in notebook.cells}
    for question in key.assignment.questions:
        if question.name in answers:
            cells[f"cell-{question.answer_cell}"].source = answers[question.name]
    return notebook
