"""The numba decorators. Every compiled function in the package uses one of these presets.

Compiled code is cached on disk, where numba chooses: ``NUMBA_CACHE_DIR``, ``__pycache__`` or the
user's cache directory. If none is writable, each process compiles again.
"""

import functools
import gc
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile

# Parsing every module with ``ast`` would add a tenth of a second to each start.
_IMPORT_PATTERN = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


class _SourceHashCache(FunctionCache):
    """A cache that is valid until the function's module, or any that it imports, changes.

    numba checks only the function's own file, although the compiled code includes the functions
    and constants that come from other files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        path = Path(inspect.getfile(function))
        depth = function.__module__.count(".") + (path.stem == "__init__")
        source_hash = _hash_sources(path, path.parents[depth])
        self._cache_file = IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, source_hash
        )


@functools.cache
def _hash_sources(path: Path, import_root: Path) -> str:
    """Hash the module at ``path``, and those of its package that it imports transitively."""
    package = path.relative_to(import_root).parts[0]
    paths = [path]
    for importer in paths:  # breadth-first: the list grows during the loop
        paths += [new for new in _find_imports(importer, import_root, package) if new not in paths]
    return hashlib.sha256(b"".join(source.read_bytes() for source in paths)).hexdigest()


@functools.cache
def _find_imports(path: Path, import_root: Path, package: str) -> list[Path]:
    """Return the files of ``package`` that the absolute imports in ``path`` name."""
    modules = set()
    for parent, imported in _IMPORT_PATTERN.findall(path.read_text(encoding="utf-8")):
        names = re.findall(r"[\w.]+", imported)
        modules |= {parent, *(f"{parent}.{name}" for name in names)} if parent else set(names)
    stems = [name.replace(".", "/") for name in modules if name.partition(".")[0] == package]
    files = [import_root / f"{stem}{end}" for stem in stems for end in (".py", "/__init__.py")]
    return sorted(filter(Path.is_file, files))


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """The compiler allocates so many objects that collections would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _create_preset(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    options["no_cfunc_wrapper"] = True  # only a function that is passed as a value needs one

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # With NumPy's error model, a division by zero gives infinity or NaN and needs no branch.
        dispatcher: Any = njit(error_model="numpy", **options)(function)
        dispatcher.compile = _pause_garbage_collection()(dispatcher.compile)
        with suppress(RuntimeError):  # numba found no writable directory
            dispatcher._cache = _SourceHashCache(function)
        return dispatcher

    return compile_lazily


#: IEEE arithmetic, exactly as written. Without the explicit False it inherits its caller's flags.
jit_strict = _create_preset(nogil=True, fastmath=False)
#: The same, but holds the GIL. For calls too short to repay releasing it.
jit_with_gil = _create_preset()
#: May fuse a multiplication and an addition.
jit_fma = _create_preset(nogil=True, fastmath={"contract"})
#: May also reorder sums, so that they vectorise. Infinity and NaN keep their meaning.
jit_reassociate = _create_preset(nogil=True, fastmath={"contract", "reassoc"})
#: May fuse, and assumes that no value is NaN, so that comparisons vectorise.
jit_no_nan = _create_preset(nogil=True, fastmath={"contract", "nnan", "nsz"})
#: The same, but a compiled caller inlines its source, and so optimises it only once.
jit_no_nan_inline = _create_preset(
    nogil=True, inline="always", fastmath={"contract", "nnan", "nsz"}
)
#: Always inlined into its compiled caller.
jit_inline = _create_preset(forceinline=True)
#: Inlined before reference counting is added. In a hot loop, nested calls that take arrays and
#: can raise would otherwise count references for each call, at three times the cost.
jit_inline_early = _create_preset(inline="always", fastmath={"contract", "reassoc"})
