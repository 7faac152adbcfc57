"""Locate the book's sources."""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
PACKAGED_BOOK_DIRECTORY = PACKAGE_DIRECTORY / "_book"
#: Only in the wheel that a site offers, which has finished notebooks instead of the chapters.
PACKAGED_NOTEBOOKS_DIRECTORY = PACKAGE_DIRECTORY / "_notebooks"


def find_book_root() -> Path:
    """Return the directory that contains ``_toc.yml`` and ``book/``.

    The working directory takes precedence, so that a lecturer's edits apply however the package
    was installed. The fallbacks are the copy in the wheel and the checkout of an editable install.
    """
    for directory in (Path.cwd(), PACKAGED_BOOK_DIRECTORY, PACKAGE_DIRECTORY.parent):
        if (directory / "_toc.yml").is_file() and (directory / "book" / "chapters").is_dir():
            return directory
    raise FileNotFoundError(
        "The book's sources were not found. Run this in a clone of the course, "
        "or reinstall ldfcourse."
    )


def find_assignment_directory() -> Path:
    """Return the directory of the assignments' sources, which a site's wheel also has."""
    try:
        return find_book_root() / "book/assignments"
    except FileNotFoundError:
        return PACKAGED_BOOK_DIRECTORY / "book/assignments"


def find_constraints_file() -> Path:
    """Return the pinned versions of this package's dependencies."""
    packaged_path = PACKAGED_BOOK_DIRECTORY / "constraints.txt"
    return packaged_path if packaged_path.exists() else PACKAGE_DIRECTORY.parent / "constraints.txt"
