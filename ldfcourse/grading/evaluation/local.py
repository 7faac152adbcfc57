"""Run checks on the key's own answers in this process, which is fast enough for many variants."""

from typing import Any

from ldfcourse.grading.checks import format_hint
from ldfcourse.grading.model.check_suite import CheckSuite, execute_trusted
from ldfcourse.grading.model.results import QuestionResult
from ldfcourse.grading.rpc import call_locally


def load_answer(suite: CheckSuite, name: str, source: str) -> Any:
    """Return the answer that ``source`` defines after the earlier solutions."""
    sources = suite.key.locate_solution_sources(name, source)
    return execute_trusted(sources, dict(suite.setup_namespace)).get(name, ...)


def run_checks_locally(suite: CheckSuite, name: str, answer: Any) -> QuestionResult:
    """Return the result of every check on the question ``name``. The answer must be trusted."""
    results = []
    for check in [*suite.visible[name], *suite.hidden.get(name, ())]:
        try:
            check.function(call_locally(lambda: answer))
        except Exception as error:
            results.append(check.make_result(format_hint(error)))
        else:
            results.append(check.make_result(""))
    hint = next((result.hint for result in results if result.hint), "")
    return QuestionResult(not hint, hint, tuple(results))
