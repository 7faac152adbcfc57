"""Replace wrong earlier answers by the reference solutions, so that each costs its points once."""

from collections import defaultdict

from ldfcourse.grading.model.check_suite import CheckSuite
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.submissions.dependencies import slice_program
from ldfcourse.grading.submissions.statements import WILDCARD, Kind, Statement

# The solution runs in its own namespace, which the student's variables cannot affect.
_REFERENCE_SOURCE = (
    "{name} = (lambda namespace: [__import__('builtins').exec(source, namespace) "
    "for source in {sources!r}] and namespace[{name!r}])({{}})"
)


def group_by_failed_helpers(
    failed_names: list[str], code: list[Statement], suite: CheckSuite
) -> dict[tuple[str, ...], list[str]]:
    """Group the failed answers, given in order, by the earlier failed answers that they use.

    Each group needs its own kernel, so that no answer can call its own reference solution.
    """
    groups = defaultdict(list)
    for index, name in enumerate(
        failed_names if suite.has_partial_credit and suite.key.path else ()
    ):
        used = {read for statement in slice_program(name, code) for read in statement.reads}
        if helper_names := tuple(other for other in failed_names[:index] if other in used):
            groups[helper_names].append(name)
    return groups


def insert_reference_solutions(
    names: tuple[str, ...], code: list[Statement], key: Key
) -> list[Statement]:
    """Return ``code`` in which each of ``names`` is bound to its reference solution throughout."""
    setup = key.assignment.get_sources("setup")
    sources = {
        name: _REFERENCE_SOURCE.format(
            name=name, sources=[*setup, *key.locate_solution_sources(name).values()]
        )
        for name in names
    }

    def bind_reference(name: str, cell: int) -> Statement:
        return Statement(cell, sources[name], Kind.ACTION, binds=frozenset({name}))

    patched = [bind_reference(name, 0) for name in names]
    for statement in code:
        rebound = [n for n in names if {n, WILDCARD} & (statement.binds | statement.mutates)]
        # The student's own definition is not needed, and may be what exceeds the timeout.
        if not (statement.binds and statement.binds <= set(names)):
            patched.append(statement)
            patched += [bind_reference(name, statement.cell) for name in rebound]
    return patched
