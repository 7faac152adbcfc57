"""Assignments, their checks, and grading a class.

Notebooks import :mod:`ldfcourse.grading.checks`; everything else serves the commands in
:mod:`ldfcourse.grading.commands`. This file imports nothing, so that both start quickly.
"""


class GradingError(ValueError):
    """Invalid input. The message names the cause and the remedy."""


#: The newest format of assignments, keys and handouts that this release reads.
FORMAT = 2


def require_known_format(version: object, location: object, newest: int = FORMAT) -> None:
    """Reject a file that a later release wrote, rather than misread it."""
    if version not in range(1, newest + 1):
        raise GradingError(
            f"{location} has format {version!r}, and this release reads formats up to {newest}. "
            "Upgrade ldfcourse."
        )
