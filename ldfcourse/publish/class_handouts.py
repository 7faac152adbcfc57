"""Write each student's own variant of the assignments, and the files that distribute them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ldfcourse.grading import GradingError
from ldfcourse.grading.evaluation.local import run_checks_locally
from ldfcourse.grading.files import write_atomically
from ldfcourse.grading.lms.distribution import create_download_page, create_moodle_archive
from ldfcourse.grading.lms.roster import read_roster
from ldfcourse.grading.model.check_suite import load_check_suite
from ldfcourse.grading.model.handouts import make_handout
from ldfcourse.grading.model.key import Key, read_keys
from ldfcourse.grading.model.stamps import (
    Secret,
    Stamp,
    create_secret,
    identify_student,
    parse_stamps,
    read_secret,
)
from ldfcourse.grading.model.students import Enrolment, Lms, Roster, make_file_stems
from ldfcourse.grading.model.variants import Variant, open_generator
from ldfcourse.publish.notebooks import convert_notebook
from ldfcourse.publish.outline import Outline, Page
from ldfcourse.publish.workspace import save_files, serialise_notebook

_STUDENTS_DIRECTORY = "students"


def write_class_handouts(
    outline: Outline,
    output_directory: Path,
    key_directory: Path,
    roster_path: Path,
    secret_path: Path,
    prefixes: Sequence[str] = (),
) -> Iterator[str]:
    """Write the assignments whose names start with one of ``prefixes``, and yield a report."""
    output_directory, key_directory = output_directory.resolve(), key_directory.resolve()
    roster, keys = read_roster(roster_path).roster, read_keys(key_directory, *prefixes)
    if not prefixes:  # an assignment that is not in the book must be named
        released = {page.path.stem for page in outline.pages.values() if page.is_assignment}
        keys = {name: key for name, key in keys.items() if name in released}
    if roster.lms == Lms.MOODLE and len(keys) > 1:
        raise GradingError(
            "A Moodle worksheet belongs to one assignment. Select that assignment with --only."
        )
    for directory in (output_directory, key_directory.parent / "book", outline.root / "book"):
        if secret_path.resolve().is_relative_to(directory.resolve()):
            raise GradingError(f"Keep the secret outside {directory}, whose files students get.")

    issued = _read_issued_stamps(output_directory)
    if secret_path.exists() or issued:
        secret = read_secret(secret_path)
    else:
        secret = create_secret(secret_path)
        yield f"Created the secret {secret_path}. Keep it private, and back it up: grade needs it."
    if any(stamp.secret_id != secret.id for stamp in issued):
        raise GradingError(
            f"{output_directory} holds notebooks from another secret than {secret_path}. Pass that "
            "secret, or another directory."
        )
    for key in keys.values():
        yield from _write_assignment(outline, output_directory, key, roster, secret, issued)


def _read_issued_stamps(output_directory: Path) -> set[Stamp]:
    paths = output_directory.glob(f"{_STUDENTS_DIRECTORY}/*/*.ipynb")
    return {stamp for path in paths for stamp in parse_stamps(path.read_text(encoding="utf-8"))}


def _write_assignment(
    outline: Outline,
    output_directory: Path,
    key: Key,
    roster: Roster,
    secret: Secret,
    issued: set[Stamp],
) -> Iterator[str]:
    assignment, file_name = key.assignment, f"{key.assignment.name}.ipynb"
    variants = _allocate_and_validate(key, roster, secret, issued)
    path = assignment.directory / f"{assignment.name}.md"
    page = Page(f"book/assignments/{assignment.name}", path, None, title=assignment.title)
    page = outline.pages.get(page.name, page)
    notebooks = {}
    for enrolment, variant in variants.items():
        handout = make_handout(assignment.apply_values(variant.values), {}, variant.stamp)
        # The chapters do not come with it, so a link to one would be broken.
        notebook = convert_notebook(outline, page, handout, links=False)
        notebooks[enrolment] = serialise_notebook(notebook, file_name).decode()

    data_files = assignment.read_data_files()
    class_files = {e: {file_name: text.encode()} | data_files for e, text in notebooks.items()}
    stems = make_file_stems(enrolment.submitter.label for enrolment in roster.enrolments)
    directory = output_directory / _STUDENTS_DIRECTORY
    files = {
        PurePosixPath(stems[enrolment.submitter.label], name): content
        for enrolment, own in class_files.items()
        for name, content in own.items()
    }
    written, modified = save_files(files, directory)
    for name, content in data_files.items():
        write_atomically(output_directory / name, content)

    yield f"{assignment.name}: wrote {len(written)} notebooks to {directory}"
    yield from (f"  Kept {path}, which has been changed." for path in modified)
    if not key.variant_blocks:
        yield "  The notebooks are equal, since no question varies."
    signatures = {stamp.signature: stamp for stamp in issued}
    if count := sum(
        signatures.get(v.stamp.signature, v.stamp) != v.stamp for v in variants.values()
    ):
        yield f"  The key has changed: {count} students have other numbers than before."
    page_path = output_directory / f"{assignment.name}.html"
    salt = f"{secret.id}:{assignment.name}"
    content = create_download_page(assignment.title, file_name, notebooks, list(data_files), salt)
    write_atomically(page_path, content)
    yield f"  Post this page where only the class can open it: {page_path}"
    if roster.lms == Lms.MOODLE:
        archive_path = output_directory / f"{assignment.name}_moodle.zip"
        write_atomically(archive_path, create_moodle_archive(class_files))
        yield f'  Or use Moodle\'s "Upload multiple feedback files in a zip" on: {archive_path}'


def _allocate_and_validate(
    key: Key, roster: Roster, secret: Secret, issued: set[Stamp]
) -> dict[Enrolment, Variant]:
    """Return each student's variant, once its reference answers have passed its checks."""
    key = replace(key, hidden_seed=secret.derive_hidden_seed(key.assignment.name))
    names = [question.name for question in key.assignment.code_questions]
    with open_generator(key) as generator:
        students = map(identify_student, roster.enrolments)
        variants = generator.allocate_variants(secret, students, issued)
        for student, variant in variants.items():
            suite = load_check_suite(key.apply_values(variant.values))
            for name in names:
                if hint := run_checks_locally(suite, name, suite.get_solution(name)).hint:
                    raise GradingError(
                        f"{key.path}: the solution to {name} fails with {hint!r} on the variant "
                        f"of {student}. Correct the key (see ldfcourse check-key)."
                    )
            # The other questions are the same for every student.
            names = [name for name in names if name in key.varying_questions]
    return {enrolment: variants[identify_student(enrolment)] for enrolment in roster.enrolments}
