"""Build the book with Jupyter Book, treating every warning as an error."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from jupyter_book.sphinx import build_sphinx

from ldfcourse.publish.browser.downloads import fetch_downloads
from ldfcourse.publish.browser.lite import remove_lite, write_lite
from ldfcourse.publish.incremental import compute_software_digest, remove_outdated_output
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.references import check_references
from ldfcourse.publish.schedule import add_schedule
from ldfcourse.publish.site import PDF_FILENAME
from ldfcourse.publish.slides.writer import Decks

MAX_PROCESSES = 4  # each runs a kernel, which has threads of its own
INSTALL_LATEX_MESSAGE = """\
The PDF needs LaTeX, and {missing} was not found. On Debian or Ubuntu:
  sudo apt-get install latexmk texlive-xetex texlive-fonts-recommended fonts-texgyre lmodern
On macOS install MacTeX, and on Windows TeX Live."""
MISSING_LATEX_FILE_PATTERN = re.compile(
    r"""The font "(?P<font>[^"]+)"|File `(?P<package>\S+\.sty)' not found"""
)


class BuildError(ValueError):
    """The book could not be built."""


def build(
    root: Path,
    output_directory: Path,
    *,
    course_path: Path | None = None,
    only: Sequence[str] = (),
    pdf: bool = False,
    slides: bool = False,
    browser: bool = False,
) -> list[Path]:
    """Build the book in `root` into `output_directory`, and return the files to open.

    A page is executed only if its outputs are not cached. With `only`, just the pages whose
    file names start with one of its strings are built.
    """
    output_directory, only = output_directory.resolve(), [Path(name).name for name in only]
    outline = Outline(root, course_path)
    add_schedule(outline, slides=slides)
    check_references(outline, only)
    pages = outline.pages.values()
    for name in only:
        if not any(page.matches_prefixes([name]) for page in pages):
            page_names = ", ".join(dict.fromkeys(page.path.stem for page in pages))
            raise BuildError(
                f"No page of the course starts with {name!r}. The pages are: {page_names}."
            )
    if pdf and (missing := [tool for tool in ("latexmk", "xelatex") if not shutil.which(tool)]):
        raise BuildError(INSTALL_LATEX_MESSAGE.format(missing=missing[0]))

    decks = Decks(outline)
    downloads = fetch_downloads() if browser else None
    remove_lite(output_directory / "html")

    settings: dict[str, Any] = {"ldf_only": only, "ldf_pdf": pdf, "ldf_slides": slides}
    settings["ldf_browser"] = browser
    if only:
        settings["suppress_warnings"] = ["myst.domains", "etoc", "ref", "myst.xref_missing"]
    remove_outdated_output(outline, output_directory)
    settings |= _create_course_settings(outline, output_directory)
    _run_sphinx(root, output_directory, "html", settings)

    selected_pages = [page for page in pages if page.matches_prefixes(only)]
    names = [page.name for page in selected_pages] if only else ["index"]
    output_paths = [output_directory / "html" / f"{name}.html" for name in names]
    if slides:
        output_paths += decks.write(output_directory / "html", only)
    if downloads:
        write_lite(outline, selected_pages, downloads, output_directory / "html")
    if pdf:
        _run_sphinx(root, output_directory, "latex", settings)
        output_paths.append(
            _run_latex(output_directory / "latex").replace(output_directory / "html" / PDF_FILENAME)
        )
    return output_paths


def _create_course_settings(outline: Outline, output_directory: Path) -> dict[str, Any]:
    """Write the course's table of contents, and return the settings that depend on the course."""
    course, contents_path = outline.course, output_directory / ".toc.yml"
    contents_path.write_text(yaml.safe_dump(outline.contents), encoding="utf-8")
    return {
        "external_toc_path": contents_path.as_posix(),
        "ldf_course": str(course.path.resolve()) if course.path.name else "",
        "ldf_digest": compute_software_digest(),
    }


def _run_sphinx(root: Path, output_directory: Path, builder: str, settings: dict[str, Any]) -> None:
    failure = build_sphinx(
        root,
        output_directory / builder,
        noconfig=True,
        path_config=root / "_config.yml",
        confoverrides={"latex_individualpages": False, **settings},
        builder=builder,
        jobs=1 if settings["ldf_only"] else min(os.cpu_count() or 1, MAX_PROCESSES),
        warningiserror=True,
        keep_going=True,
        quiet=True,
    )
    if failure:
        # Otherwise the next build would treat the failed pages as up to date, and succeed.
        shutil.rmtree(output_directory / ".doctrees", ignore_errors=True)
        raise BuildError("The book was not built: see the messages above.")


def _run_latex(directory: Path) -> Path:
    print("Typesetting the PDF", flush=True)
    command = [
        "latexmk",
        "-xelatex",
        "-g",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "ldfcourse",
    ]
    process = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True)
    log_path = directory / "ldfcourse.log"
    # A glyph missing from the font is not a LaTeX error: it is logged and left blank.
    errors = re.findall(
        r"^(?:! .*(?:\n.*){0,4}|Missing character.*)",
        log_path.read_text(encoding="utf-8", errors="replace"),
        flags=re.MULTILINE,
    )
    if process.returncode or errors:
        report = "\n".join([f"LaTeX failed; its log is {log_path}.", *dict.fromkeys(errors)])
        if missing := MISSING_LATEX_FILE_PATTERN.search(report):
            report = INSTALL_LATEX_MESSAGE.format(missing=missing["font"] or missing["package"])
        raise BuildError(report)
    return directory / PDF_FILENAME
