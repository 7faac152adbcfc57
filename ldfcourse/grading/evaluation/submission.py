"""Evaluate a stored submission: its notebook, with the files that came with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from ldfcourse.grading.evaluation.scoring import evaluate_notebook
from ldfcourse.grading.model.check_suite import CheckSuite, load_check_suite
from ldfcourse.grading.model.results import Evaluation, VariantRecord, compute_digest
from ldfcourse.grading.runner.kernel import Limits
from ldfcourse.grading.runner.launcher import KernelLauncher
from ldfcourse.grading.submissions.dependencies import find_local_modules, slice_program
from ldfcourse.grading.submissions.markers import is_format_1_handout
from ldfcourse.grading.submissions.notebook import extract_code, read_notebook
from ldfcourse.grading.submissions.statements import Statement, parse_cells
from ldfcourse.grading.submissions.written import compute_prose_digest, extract_written_work

#: Half of the sandbox's scratch space. The smallest files are copied first.
MAX_WORKSPACE_BYTES = 32 * 2**20
_DOCUMENT = re.compile(r".*\.(pdf|html?|docx?|odt|rtf|pages|pptx?|png|jpe?g|heic)", re.IGNORECASE)


def evaluate_submission(
    files: Mapping[str, bytes],
    notebook_path: str,
    read_errors: Sequence[str],
    suite: CheckSuite,
    variant: VariantRecord,
    launcher: KernelLauncher,
    limits: Limits,
) -> Evaluation:
    """Score the notebook among ``files``, and refer to review what another file may answer.

    ``suite`` has the checks of the public variant, and must be open.
    """
    if variant.values:
        suite = load_check_suite(suite.key.apply_values(variant.values))
    assignment, directory = suite.assignment, PurePosixPath(notebook_path).parent
    notebook = read_notebook(files[notebook_path], notebook_path)
    code = extract_code(notebook, assignment)
    others = {path: content for path, content in files.items() if path != notebook_path}
    modules = find_local_modules(code, others)

    workspace, size = {}, 0
    for path in sorted(files, key=lambda path: len(files[path])):
        if (size := size + len(files[path])) <= MAX_WORKSPACE_BYTES:
            workspace[path] = files[path]
    workspace |= {str(directory / n): data for n, data in assignment.read_data_files().items()}
    launcher.set_workspace(workspace, str(directory))
    if is_format_1_handout(notebook):
        suite = suite.remove_partial_credit()
    evaluation = evaluate_notebook(code, suite, launcher, limits, modules)

    stubs = {stub.source for stub in parse_cells(assignment.get_sources("answer"))}
    saved_output = "".join(o.get("text/plain", "") for c in notebook.cells for o in c.outputs)
    results, answer_digests = {}, {}
    for name, result in evaluation.results.items():
        statements = slice_program(name, code)
        is_unanswered = all(s.source in stubs for s in statements if name in s.binds)
        reasons = [f"A file was not opened ({error})." for error in read_errors]
        if is_unanswered:
            reasons += [f"The answer may be in {path}." for path in _find_documents(name, others)]
        # Saved outputs earn nothing, but they can show that an error occurs only in the grader.
        if " raised " in result.hint and f"✓ {name} passes" in saved_output:
            reasons.append(f"Its check passed in the saved notebook. {result.hint}")
        if reasons and not (result.passed or result.review_reason):
            result = replace(result, review_reason=reasons[0], is_retryable=True)
        is_in_doubt = not (is_unanswered or (result.passed and variant.values))
        if variant.review_reason and is_in_doubt and name in suite.key.varying_questions:
            result = replace(result, review_reason=variant.review_reason, is_retryable=False)
        results[name] = result
        answer_digests[name] = _compute_code_digest(statements, modules)
    written = extract_written_work(notebook, assignment).answers
    answer_digests |= {name: compute_prose_digest(cells) for name, cells in written.items()}
    return Evaluation(results, evaluation.notes, answer_digests)


def _find_documents(name: str, files: Mapping[str, bytes]) -> list[str]:
    """Return the files that may hold the answer ``name``: documents, and text that defines it."""
    definition = re.compile(rb"(def +%b\b|\b%b *=)" % (name.encode(), name.encode()))
    return [
        path
        for path, content in files.items()
        if _DOCUMENT.fullmatch(path) or definition.search(content)
    ]


def _compute_code_digest(statements: list[Statement], modules: Mapping[str, str]) -> str:
    imported = {part for s in statements for _, path in s.imports for part in path.split(".")}
    sources = [s.source for s in statements if not s.source.startswith(("import ", "from "))]
    return compute_digest(sources, [modules[name] for name in sorted(imported & modules.keys())])
