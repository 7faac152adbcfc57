"""Isolate a visible check from the student's variables, which share its notebook.

A student may assign to ``numbers``, ``np``, ``sum`` or ``check``. The check must still see the
values that the setup cells gave those names, as it does in the grader.
"""

import ast
import builtins
import copy
import symtable
import sys
from collections.abc import Mapping
from types import FunctionType
from typing import Any

#: The first line of each setup cell in a handout. A kernel cannot see the tags of a cell.
SETUP_COMMENT = "# Setup: the checks use these names. Run this cell unchanged."
_CHECKS_MODULE = "ldfcourse.grading.checks"
_setup_values: dict[str, Any] = {}


def install_shell_hooks() -> None:
    """In IPython, record what setup cells define, and protect the name of the decorator."""
    if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        shell.events.register("post_run_cell", lambda result: _record_setup(shell, result))
        shell.ast_transformers.append(_QualifyCheckDecorator())


def isolate_function(function: Any, helpers: Mapping[str, Any]) -> Any:
    """Return a copy of ``function`` whose globals have the builtins, helpers and setup restored."""
    notebook_globals = function.__globals__
    namespace = {k: v for k, v in notebook_globals.items() if k not in vars(builtins)} | {**helpers}

    def rebind(value: Any) -> Any:
        if not (isinstance(value, FunctionType) and value.__globals__ is notebook_globals):
            return value
        clone = FunctionType(value.__code__, namespace, None, value.__defaults__, value.__closure__)
        clone.__kwdefaults__ = value.__kwdefaults__
        return clone

    for name, value in _setup_values.items():
        if callable(value) or name not in helpers:
            namespace[name] = rebind(value)
    return rebind(function)


def find_check_call(statement: ast.stmt) -> ast.Call | None:
    """Return the ``check(...)`` call that decorates ``statement``, if there is one."""
    match statement:
        case ast.FunctionDef(decorator_list=[ast.Call(func=ast.Name("check")) as call]):
            return call
    return None


def _record_setup(shell: Any, result: Any) -> None:
    source = result.info.raw_cell if result and result.success else ""
    if SETUP_COMMENT in source or f"{_CHECKS_MODULE} import" in source:
        for symbol in symtable.symtable(shell.transform_cell(source), "", "exec").get_symbols():
            name = symbol.get_name()
            if (symbol.is_assigned() or symbol.is_imported()) and name in shell.user_ns:
                value = shell.user_ns[name]
                is_container = hasattr(value, "__setitem__") and hasattr(value, "copy")
                _setup_values[name] = copy.copy(value) if is_container else value


class _QualifyCheckDecorator(ast.NodeTransformer):
    def visit_Module(self, node: ast.Module) -> ast.Module:
        for index, statement in reversed(list(enumerate(node.body))):
            if call := find_check_call(statement):
                call.func = ast.Name("_ldf_check", ast.Load())
                node.body[index:index] = ast.parse(
                    f"from {_CHECKS_MODULE} import check as _ldf_check"
                ).body
        return node
