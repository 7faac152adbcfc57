"""Read what a submitted notebook states about its handout. An editor may drop the metadata."""

from ldfcourse.grading.model.handouts import PARTIAL_CREDIT_COMMENT
from ldfcourse.grading.model.stamps import Stamp, parse_stamps
from ldfcourse.grading.submissions.notebook import Notebook


def find_stamps(notebook: Notebook) -> set[Stamp]:
    """Return the stamp of each variant that has contributed to ``notebook``."""
    texts = [str(notebook.metadata.get("variant")), *(cell.source for cell in notebook.cells)]
    return parse_stamps("\n".join(texts))


def is_format_1_handout(notebook: Notebook) -> bool:
    """Return whether the handout told the student that each question is all-or-nothing."""
    if "format" in notebook.metadata:
        return bool(notebook.metadata["format"] == 1)
    checks = [cell.source for cell in notebook.cells if "@check(" in cell.source]
    return bool(checks) and not any(PARTIAL_CREDIT_COMMENT in source for source in checks)
