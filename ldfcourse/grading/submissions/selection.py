"""Select, among one student's files, the notebook to grade for each assignment."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from ldfcourse.grading import GradingError
from ldfcourse.grading.model.assignment import Assignment
from ldfcourse.grading.model.results import compute_digest
from ldfcourse.grading.model.students import Lms
from ldfcourse.grading.submissions.archive import IgnoredFile, list_nested_zip
from ldfcourse.grading.submissions.grouping import SubmittedFile, Upload
from ldfcourse.grading.submissions.notebook import extract_code, identify_assignment, read_notebook
from ldfcourse.grading.submissions.statements import parse_cells
from ldfcourse.grading.submissions.written import compute_prose_digest, extract_written_work

MAX_NOTEBOOKS = 40  # this and the next three apply to one student
MAX_FILES = 2_000
MAX_TOTAL_BYTES = 200 * 10**6
MAX_ZIP_DEPTH = 3
_NOTEBOOK_NAME = re.compile(r".*\.ipynb(\.json|\.txt)?", re.IGNORECASE)
_UNSUPPORTED_ARCHIVES = {".7z", ".bz2", ".gz", ".rar", ".tar", ".tgz", ".xz"}


@dataclass(frozen=True)
class Candidate:
    """A file that holds an assignment. Equal ``work_digest`` means equal code and prose."""

    file: SubmittedFile
    work_digest: str
    is_blank: bool


@dataclass
class Selection:
    """One student's files, classified."""

    upload: Upload
    #: The best files for each assignment. More than one is a question for the lecturer.
    candidates: dict[str, list[Candidate]] = field(default_factory=dict)
    other_files: list[SubmittedFile] = field(default_factory=list)
    #: Why each file that may hold the work could not be opened.
    read_errors: list[str] = field(default_factory=list)
    unrelated_notebooks: list[SubmittedFile] = field(default_factory=list)
    ignored: list[IgnoredFile] = field(default_factory=list)


def select_notebooks(upload: Upload, assignments: list[Assignment]) -> Selection:
    """Open the student's zips and notebooks, and keep the best candidates for each assignment."""
    selection = Selection(upload)
    try:
        files = _expand_zips(selection)
    except GradingError as error:
        selection.read_errors.append(str(error))
        return selection

    found = defaultdict(list)
    for file in files:
        try:
            identified = _identify_file(file, assignments, selection)
        except GradingError as error:
            selection.read_errors.append(f"{file.path}: {error}")
            identified = None
        if identified:
            found[identified[0]].append(identified[1])
        if not identified or _is_script(file):
            selection.other_files.append(file)

    for name, candidates in found.items():
        ranks = [_rank_candidate(candidate) for candidate in candidates]
        best: dict[str, Candidate] = {}
        for candidate, rank in zip(candidates, ranks, strict=True):
            if rank == max(ranks) and candidate.work_digest not in best:
                best[candidate.work_digest] = candidate
            elif not _is_script(candidate.file):
                reason = _explain_rank(rank, max(ranks))
                selection.ignored.append(IgnoredFile(candidate.file.entry.path, reason))
        selection.candidates[name] = list(best.values())
    return selection


def _expand_zips(selection: Selection) -> list[SubmittedFile]:
    """Return the files, with each zip replaced by its members as if unpacked beside it."""
    files, queue = [], [(file, 0) for file in selection.upload.files]
    for file, depth in queue:
        if len(queue) > MAX_FILES:
            raise GradingError(f"over {MAX_FILES:,} files were submitted")
        if file.entry.ignore_reason:
            selection.ignored.append(IgnoredFile(file.entry.path, file.entry.ignore_reason))
        elif not file.path.lower().endswith(".zip"):
            files.append(file)
        else:
            try:
                if depth == MAX_ZIP_DEPTH:
                    raise GradingError(f"zips are nested over {MAX_ZIP_DEPTH} deep")
                members = [entry for entry in list_nested_zip(file.entry) if entry.opener]
            except GradingError as error:
                selection.read_errors.append(f"{file.path}: {error}")
                selection.other_files.append(file)
                continue
            for entry in members:
                parts = file.parts[:-1] + entry.parts[len(file.entry.parts) :]
                queue.append((replace(file, entry=entry, parts=parts), depth + 1))
    notebooks = [f for f in files if _NOTEBOOK_NAME.fullmatch(f.path) and not _is_autosave(f)]
    if len(notebooks) > MAX_NOTEBOOKS:
        raise GradingError(f"over {MAX_NOTEBOOKS} notebooks were submitted")
    if sum(file.entry.size for file in files) > MAX_TOTAL_BYTES:
        raise GradingError(f"over {MAX_TOTAL_BYTES // 10**6} MB of files were submitted")
    return files


def _identify_file(
    file: SubmittedFile, assignments: list[Assignment], selection: Selection
) -> tuple[str, Candidate] | None:
    """Return the file's assignment and its candidate, or None if it holds no assignment."""
    if PurePosixPath(file.path).suffix.lower() in _UNSUPPORTED_ARCHIVES:
        raise GradingError("only zip archives are opened; unpack it and grade again")
    content = file.entry.read()
    looks_like_notebook = re.match(rb"\W*\{", content) and b'"cell_type"' in content
    if not (_NOTEBOOK_NAME.fullmatch(file.path) or _is_script(file) or looks_like_notebook):
        return None
    notebook = read_notebook(content, file.path)
    if not (assignment := identify_assignment(notebook, assignments)):
        if not _is_script(file):
            selection.unrelated_notebooks.append(file)
        return None
    statements = extract_code(notebook, assignment)
    code = [statement.source for statement in statements]
    answers = extract_written_work(notebook, assignment).answers
    prose = [compute_prose_digest(cells) for cells in answers.values() if cells]
    handout = [cell.source for cell in assignment.cells if cell.cell_type == "code"]
    given = {statement.source for statement in parse_cells(handout)}
    if assignment.values:  # a variant's setup binds the same names to other values
        names = {name for s in parse_cells(assignment.get_sources("setup")) for name in s.binds}
        given |= {s.source for s in statements if s.binds and s.binds <= names}
    is_blank = not prose and set(code) <= given
    return assignment.name, Candidate(file, compute_digest(code, prose), is_blank)


def _rank_candidate(candidate: Candidate) -> tuple[bool, bool, bool, str]:
    """Prefer work to the blank handout, then a notebook, a saved copy and the latest attempt."""
    file = candidate.file
    # A Canvas archive holds one attempt, whose files differ in sequence number.
    attempt = "" if file.origin.submitter.lms == Lms.CANVAS else file.origin.sequence
    return not candidate.is_blank, not _is_script(file), not _is_autosave(file), attempt


def _explain_rank(rank: tuple[object, ...], best: tuple[object, ...]) -> str:
    reasons = ["the unmodified handout", "a script", "an autosaved copy", "an earlier attempt"]
    differences = (why for why, own, top in zip(reasons, rank, best, strict=True) if own != top)
    return next(differences, "a copy of the same work")


def _is_script(file: SubmittedFile) -> bool:
    return file.path.lower().endswith(".py")


def _is_autosave(file: SubmittedFile) -> bool:
    return ".ipynb_checkpoints" in file.parts
