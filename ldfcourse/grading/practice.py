"""Check a chapter's practice exercise, in its notebook or in the page. It carries no marks.

This module runs in the browser, so it may import only NumPy and the standard library.
"""

import inspect
import linecache
import sys
import traceback
from typing import Any

import numpy as np

from ldfcourse.grading.check_namespace import isolate_function
from ldfcourse.grading.checks import Check, close, format_hint, numbers
from ldfcourse.grading.rpc import AnswerError, call_locally

CODE_FILENAME = "your_code.py"
PASSED_MESSAGE = "✓ Your function passes the check."


def check_practice(check: Check) -> None:
    """In a notebook, run the decorated check on the function that its parameter names.

    It prints the hint and raises nothing, so that an unanswered exercise does not stop Run All.
    """
    print(_run_check(check, check.__globals__)[1])


def run_exercise(code: str, check_source: str) -> tuple[bool, str]:
    """Execute ``code``, then the check ``_`` in ``check_source``. Return the verdict and hint."""
    # The source lines of a traceback come from this cache.
    linecache.cache[CODE_FILENAME] = (len(code), None, code.splitlines(True), CODE_FILENAME)
    namespace: dict[str, Any] = {"__name__": "__main__"}
    check_namespace: dict[str, Any] = {}
    exec(check_source, check_namespace)
    try:
        exec(compile(code, CODE_FILENAME, "exec"), namespace)
        return _run_check(check_namespace["_"], namespace)
    except (Exception, SystemExit) as error:
        _print_traceback(error)
        return False, f"✗ Your code raised {type(error).__name__}."
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _run_check(check: Check, namespace: dict[str, Any]) -> tuple[bool, str]:
    (name,) = inspect.signature(check).parameters
    if not callable(namespace.get(name)):
        return False, f"✗ The function {name} is not defined. Keep its name unchanged."
    isolated_check = isolate_function(check, {"np": np, "close": close, "numbers": numbers})
    try:
        isolated_check(call_locally(lambda: namespace[name]))
    except Exception as error:
        if isinstance(error, AnswerError) and error.kind != "NotImplementedError":
            _print_traceback(error.__cause__ or error)
        return False, f"✗ {format_hint(error)}"
    return True, PASSED_MESSAGE


def _print_traceback(error: BaseException) -> None:
    """Print the traceback of ``error`` without the frames of this package."""
    summary = traceback.TracebackException.from_exception(error)
    own_files = {__file__, inspect.getfile(call_locally)}
    summary.stack[:] = [frame for frame in summary.stack if frame.filename not in own_files]
    print("".join(summary.format(chain=False)), end="")
