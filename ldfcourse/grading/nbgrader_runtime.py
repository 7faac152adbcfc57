"""Run hidden checks in a notebook that nbgrader executes, without displaying them."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import numpy as np

from ldfcourse.grading.checks import Check, CheckFailed, format_hint
from ldfcourse.grading.rpc import call_locally


def run_hidden_checks(name: str, student_globals: dict[str, Any], source: str) -> None:
    """Execute ``source``, the setup and hidden checks, on the student's answer ``name``.

    The namespace is private, output is discarded, and a failure shows only its hint.
    """

    def run_check(_: str, **options: Any) -> Callable[[Check], None]:
        return lambda check: check(call_locally(lambda: student_globals.get(name, ...)))

    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            namespace = {"run_check": run_check, "create_rng": np.random.default_rng}
            exec(compile(source, "<hidden>", "exec", optimize=0), namespace)
    except Exception as error:
        raise CheckFailed(f"{name}: {format_hint(error, hidden=True)}") from None
