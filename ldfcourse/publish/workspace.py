"""Save notebooks in a student's directory, without overwriting any that the student changed."""

import hashlib
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path, PurePosixPath

import nbformat
from nbformat import NotebookNode

from ldfcourse.grading.files import write_atomically
from ldfcourse.publish.outline import CHAPTER_PREFIX

DIGEST_KEY = "ldfcourse_digest"
START_PAGE_NAME = "start.ipynb"

#: The content of each file, by its path relative to the student's directory.
Files = Mapping[PurePosixPath, bytes]


def serialise_notebook(notebook: NotebookNode, name: str) -> bytes:
    """Return the notebook's file, with a digest by which a later run detects modifications."""
    notebook.metadata[DIGEST_KEY] = _compute_digest(notebook, name)
    return f"{nbformat.writes(notebook)}\n".encode()


def read_files(directory: Path, excluded_names: Container[str] = ()) -> Files:
    """Return the files under `directory`, except hidden ones and those under an excluded name."""
    files = {}
    for path in filter(Path.is_file, sorted(directory.rglob("*"))):
        parts = path.relative_to(directory).parts
        if not any(
            part in excluded_names or part.startswith((".", "__pycache__")) for part in parts
        ):
            files[PurePosixPath(*parts)] = path.read_bytes()
    return files


def save_files(files: Files, directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the notebooks that are now up to date, and those kept because they are modified."""
    _rename_unprefixed_chapters(files, directory)
    written, modified = [], []
    for name, content in files.items():
        path = directory / name
        if path.suffix != ".ipynb":
            if not path.exists():
                write_atomically(path, content)
        elif path.exists() and not _is_unmodified(path):
            modified.append(path)
        else:
            write_atomically(path, content)
            written.append(path)
    return written, modified


def _rename_unprefixed_chapters(names: Iterable[PurePosixPath], directory: Path) -> None:
    """Migrate a directory from a release whose chapters had the names of their assignments."""
    paths = [directory / name for name in names if name.suffix == ".ipynb"]
    renamed = []
    for path in paths:
        old_path = path.with_name(path.name.removeprefix(CHAPTER_PREFIX))
        if old_path.exists() and not path.exists():
            old_path.rename(path)
            renamed.append(re.escape(old_path.name))
    if not renamed:
        return
    # A modified notebook is not regenerated, so its links need the new names.
    link = re.compile(rf"(\]\((?:\.\./chapters/)?)((?:{'|'.join(renamed)})\))".encode())
    for path in paths:
        if path.exists() and not _is_unmodified(path):
            write_atomically(
                path, link.sub(rb"\1%b\2" % CHAPTER_PREFIX.encode(), path.read_bytes())
            )


def _compute_digest(notebook: NotebookNode, name: str) -> str:
    if name == START_PAGE_NAME:  # JupyterLab opens it at each start, and saves new metadata
        text = "\n".join(cell.source for cell in notebook.cells)
    else:
        text = nbformat.writes(notebook)
    return hashlib.sha256(text.encode()).hexdigest()


def _is_unmodified(path: Path) -> bool:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8"), nbformat.NO_CONVERT)
        return notebook.metadata.pop(DIGEST_KEY) == _compute_digest(notebook, path.name)
    except Exception:  # never overwrite a file that has no readable digest
        return False
