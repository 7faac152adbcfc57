"""Split a student's code into statements and find the names that each uses, statically."""

import ast
import builtins
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import PurePosixPath

from IPython.core.inputtransformer2 import TransformerManager

from ldfcourse.grading.check_namespace import find_check_call

#: Stands for the unknown names that ``import *``, ``exec`` or ``%run`` binds.
WILDCARD = "*"
# These magics only wrap the code that follows them.
_WRAPPING_MAGIC = re.compile(r"\A\s*%%(?:time|capture|prun)\b.*|(?<![^\n])([ \t]*)%time[ \t]+")
_BINDING_PATTERN = re.compile(r"^(?:def +(\w+)|(\w+) *=)", re.MULTILINE)
_GENERATED_STATEMENTS = (
    "def install_course_package(",
    "install_course_package()",
    "from ldfcourse.grading.checks import print_score",
    "print_score({",
)


class Kind(Enum):
    """What executing a statement does."""

    DEFINITION = auto()  # binds a function, class or module, and calls none of the student's code
    ACTION = auto()
    CHECK = auto()  # marks the position of a check; never executed
    INVALID = auto()  # a whole cell with a syntax error; never executed


@dataclass(frozen=True, eq=False)
class Statement:
    """A top-level statement of the code cell numbered ``cell``, and its global names."""

    cell: int
    source: str
    kind: Kind
    binds: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    #: The subset of ``reads`` outside function bodies.
    eager_reads: frozenset[str] = frozenset()
    #: Names whose objects it evidently changes in place, as ``x.append(1)`` and ``x[0] = 1`` do.
    mutates: frozenset[str] = frozenset()
    #: Pairs of an imported name, at any depth, and its dotted path.
    imports: tuple[tuple[str, str], ...] = ()
    #: The file name and content of a ``%%writefile`` cell.
    written_file: tuple[str, str] | None = None
    syntax_error: str = ""


def parse_cells(sources: Iterable[str]) -> list[Statement]:
    """Split code cells into statements, so that an error in one does not skip the others."""
    cells = [_analyse_cell(number, source) for number, source in enumerate(sources, 1)]
    if any("_" in s.eager_reads - s.binds for cell in cells for s in cell):
        cells = [(*cell[:-1], *map(_bind_last_output, cell[-1:])) for cell in cells]
    return [statement for cell in cells for statement in cell]


def _bind_last_output(statement: Statement) -> Statement:
    """Make a cell's final expression bind ``_`` unless it is None, as Jupyter does."""
    body = ast.parse(statement.source).body if statement.kind is Kind.ACTION else []
    if len(body) != 1 or not isinstance(body[0], ast.Expr):
        return statement
    source = f"if (_ldf_output := ({statement.source})) is not None: _ = _ldf_output"
    return replace(statement, source=source, binds=statement.binds | {"_"})


def has_newer_syntax(statement: Statement) -> bool:
    """Return whether a cell that this Python rejects is valid in a later version."""
    import libcst  # slow to import, and needed only after a syntax error

    source = _WRAPPING_MAGIC.sub(r"\1", statement.source)
    try:
        libcst.parse_module(re.sub(r"(?m)^[%!].*", "", source))
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, ValueError, RecursionError):
        return False
    return True


@lru_cache(maxsize=1024)  # most cells of a class are the handout's
def _analyse_cell(number: int, source: str) -> tuple[Statement, ...]:
    try:
        return tuple(filter(None, (_analyse_node(number, node) for node in _parse_cell(source))))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        invalid = Statement(
            number,
            source,
            Kind.INVALID,
            binds=frozenset(map("".join, _BINDING_PATTERN.findall(source))),
            mutates=frozenset(re.findall(r"\w+", source)),
            syntax_error=f"{type(error).__name__}: {error}".replace("<unknown>, ", ""),
        )
        return (invalid,)


def _parse_cell(source: str) -> Iterator[ast.stmt]:
    source = _WRAPPING_MAGIC.sub(r"\1", source)
    with warnings.catch_warnings(action="ignore"):  # such as "\d" in a plot's title
        try:
            tree = ast.parse(source)
        except SyntaxError:
            tree = ast.parse(TransformerManager().transform_cell(source))
    for node in tree.body:
        if isinstance(node, ast.Import):  # `import seaborn, math` must bind math in any case
            yield from (ast.Import([alias]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
        else:
            yield node


def _analyse_node(cell: int, node: ast.stmt) -> Statement | None:
    if call := find_check_call(node):
        names = frozenset(str(a.value) for a in call.args if isinstance(a, ast.Constant))
        return Statement(cell, "", Kind.CHECK, reads=names)
    source = ast.unparse(node)
    if source.startswith(_GENERATED_STATEMENTS):  # generated, so not the student's work
        return None
    if isinstance(node, ast.Expr) and source.startswith("get_ipython()"):
        return _analyse_magic(cell, node.value, source)

    top = symtable.symtable(source, "<unknown>", "exec")
    binds = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    eager_reads = {s.get_name() for s in top.get_symbols() if s.is_referenced()}
    reads, global_writes, scopes = set(eager_reads), set[str](), top.get_children()
    for scope in scopes:
        scopes += scope.get_children()
        symbols = [symbol for symbol in scope.get_symbols() if symbol.is_global()]
        reads |= {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
        global_writes |= {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
    imports = [
        (alias.asname or alias.name.partition(".")[0], prefix + alias.name)
        for inner in ast.walk(node)
        if isinstance(inner, ast.Import | ast.ImportFrom)
        for prefix in [f"{inner.module}." if isinstance(inner, ast.ImportFrom) else ""]
        for alias in inner.names
    ]
    # An import depends on the %%writefile cell, if any, that binds the module's file name.
    module_files = {f"{path.partition('.')[0]}.py" for _, path in imports}
    if "exec" in eager_reads:
        binds.add(WILDCARD)
    is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)
    is_lambda = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
    return Statement(
        cell,
        source,
        Kind.DEFINITION if is_definition or is_lambda else Kind.ACTION,
        binds=frozenset(binds | {alias for alias, _ in imports if alias == WILDCARD}),
        reads=frozenset(reads | module_files),
        eager_reads=frozenset(eager_reads | module_files),
        mutates=frozenset(reads.intersection(_find_mutated_names(node)) | global_writes),
        imports=tuple(imports),
    )


def _analyse_magic(cell: int, call: ast.expr, source: str) -> Statement | None:
    """Keep the magics that define names or files. Omit the others, and shell commands."""
    wildcard = frozenset({WILDCARD})
    match call:
        case ast.Call(args=[ast.Constant("run"), ast.Constant(str(line))]):
            words = [PurePosixPath(word.strip("'\"")) for word in line.split() if word[0] != "-"]
            module = words[0].stem if words else ""
            files, imports = frozenset({f"{module}.py"}), ((WILDCARD, f"{module}.{WILDCARD}"),)
            return Statement(cell, source, Kind.ACTION, wildcard, files, files, imports=imports)
        case ast.Call(
            args=[
                ast.Constant("writefile" | "file"),
                ast.Constant(str(line)),
                ast.Constant(str(content)),
            ]
        ):
            name = PurePosixPath(line.rpartition(" ")[2].strip("'\"")).name
            binds = frozenset({name})
            # The import system may have cached the directory within the same clock tick.
            source += "\n__import__('importlib').invalidate_caches()"
            return Statement(cell, source, Kind.ACTION, binds, written_file=(name, content))
        case ast.Call(args=[ast.Constant("pylab" | "cd" | "env"), _]):
            return Statement(cell, source, Kind.ACTION, wildcard)
    return None


def _find_mutated_names(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        targets: list[ast.expr] = []
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                targets = [node]
            case ast.Subscript(ctx=ast.Store() | ast.Del()):
                targets = [node]
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                targets = [method]
            # A call whose result is discarded is made for its side effects.
            case ast.Expr(ast.Call(ast.Name(name) as function, args)) if name not in vars(builtins):
                targets = [function, *args]
        for target in targets:
            while isinstance(target, ast.Attribute | ast.Subscript):
                target = target.value
            if isinstance(target, ast.Name):
                yield target.id
