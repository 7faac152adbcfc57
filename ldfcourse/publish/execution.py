"""Execute the pages whose outputs are not cached, and configure their kernels."""

import os
from itertools import islice
from typing import Any

from jupyter_cache.executors.utils import ExecutionResult, single_nb_execution
from jupyter_client import KernelManager
from myst_nb.core.execute import direct
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.parallel import make_chunks
from traitlets.config import Config

from ldfcourse.publish import cache
from ldfcourse.publish.outline import Outline


def configure_kernels(app: Sphinx) -> None:
    # The kernels inherit this; it makes ldfcourse.viz output static HTML instead of widgets.
    build_mode = os.environ["LDFCOURSE_BUILD"] = "html+pdf" if app.config.ldf_pdf else "html"
    config = Config()
    # Recent kernels warn unless their traffic is encrypted, and MyST-NB has no setting for it.
    if hasattr(KernelManager, "transport_encryption"):
        config.KernelManager.transport_encryption = "auto"

    def execute_notebook(notebook: NotebookNode, **options: Any) -> ExecutionResult:
        key = cache.compute_execution_key(notebook, build_mode)
        if cache.load_outputs(key, notebook):
            return ExecutionResult(notebook, options["cwd"], time=0.0)
        print(f"Executing {app.env.doc2path(app.env.docname, base=False)}", flush=True)
        # nb_merge_streams would insert a newline wherever a flush has split a printed line.
        result = single_nb_execution(notebook, config=config, coalesce_streams=True, **options)
        # The key differs if the package was edited during the execution.
        if _is_success(result) and key == cache.compute_execution_key(notebook, build_mode):
            cache.store_outputs(key, notebook)
        return result

    direct.single_nb_execution = execute_notebook


def _is_success(result: ExecutionResult) -> bool:
    """Output on stderr fails the build too, and its cause may be temporary."""
    outputs = [output for cell in result.nb.cells for output in cell.get("outputs", [])]
    return not result.err and all(output.get("name") != "stderr" for output in outputs)


def allow_parallel_reading(app: Sphinx) -> None:
    """sphinx_multitoc_numbering is safe for parallel reading, but does not declare it."""
    if numbering := app.extensions.get("sphinx_multitoc_numbering"):
        numbering.parallel_read_safe = True


def balance_parallel_chunks(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    """Reorder ``docnames`` so that each process's chunk has equally many notebooks."""
    outline: Outline = app.ldf_outline  # type: ignore[attr-defined]
    if app.parallel < 2 or not docnames:
        return
    executed = [name for name in docnames if outline.pages[name].is_executed]
    others = (name for name in docnames if name not in executed)
    chunk_size = len(make_chunks(docnames, app.parallel)[0])
    order = []
    for process in range(app.parallel):
        chunk = executed[process :: app.parallel]
        order += [*chunk, *islice(others, max(chunk_size - len(chunk), 0))]
    docnames[:] = [*order, *others]
