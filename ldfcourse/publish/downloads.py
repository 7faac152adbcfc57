"""Write the site's downloads: the student wheel, its constraints and the notebooks."""

import base64
import hashlib
import shutil
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sphinx.application import Sphinx
from sphinx.config import Config

from ldfcourse import __version__
from ldfcourse._sources import (
    PACKAGE_DIRECTORY,
    PACKAGED_BOOK_DIRECTORY,
    PACKAGED_NOTEBOOKS_DIRECTORY,
    find_constraints_file,
)
from ldfcourse.grading.model.assignment import read_assignment
from ldfcourse.publish import launch
from ldfcourse.publish.notebooks import create_student_files
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.workspace import Files, read_files

GET_STARTED_PAGE = "book/get_started"
#: The links on that page.
DOWNLOAD_PATHS = {
    "All notebooks (zip)": launch.ZIP_PATH,
    "The package (wheel)": launch.WHEEL_PATH,
    "Its pinned dependencies": launch.CONSTRAINTS_PATH,
}
_BINDER_RUNTIME = "python-3.12"
_METADATA_NAMES = ("METADATA", "entry_points.txt", "licenses")
_WHEEL_FILE = "Wheel-Version: 1.0\nGenerator: ldfcourse\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def setup(app: Sphinx) -> None:
    app.connect("config-inited", check_repository, priority=900)  # after the outline is read
    app.connect("source-read", substitute_download_urls)
    app.connect("build-finished", write_site_downloads)


def check_repository(app: Sphinx, config: Config) -> None:
    outline: Outline = app.ldf_outline  # type: ignore[attr-defined]
    launch.reject_repository_with_keys(outline.course, outline.root)


def substitute_download_urls(app: Sphinx, docname: str, source: list[str]) -> None:
    """Complete the commands on the Get started page. ``start.js`` fills in an unset site URL."""
    if docname == GET_STARTED_PAGE:
        site_url = app.ldf_outline.course.site_url or "SITE_URL"  # type: ignore[attr-defined]
        for placeholder, url in {
            "SITE_URL": site_url,
            "WHEEL_URL": f"{site_url}/{launch.WHEEL_PATH}",
            "CONSTRAINTS_URL": f"{site_url}/{launch.CONSTRAINTS_PATH}",
        }.items():
            source[0] = source[0].replace(placeholder, url)


def write_site_downloads(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        write_downloads(app.ldf_outline, Path(app.outdir), app.config.ldf_only)  # type: ignore[attr-defined]


def write_downloads(outline: Outline, site_directory: Path, only: list[str]) -> None:
    """Replace the downloads. With `only`, include just the pages with one of those prefixes."""
    directory = (site_directory / launch.WHEEL_PATH).parent
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    shutil.copyfile(find_constraints_file(), site_directory / launch.CONSTRAINTS_PATH)
    notebooks = create_student_files(outline, only=only)
    _write_zip(site_directory / launch.WHEEL_PATH, _create_wheel_files(outline, notebooks))
    _write_zip(site_directory / launch.ZIP_PATH, {**notebooks, **_create_binder_files(outline)})


def _create_wheel_files(outline: Outline, notebooks: Files) -> Files:
    """Repack the running package, with this course's notebooks in place of the book's sources.

    This needs no checkout, build backend or network, and cannot include an unpublished page.
    """
    generated = (PACKAGED_BOOK_DIRECTORY.name, PACKAGED_NOTEBOOKS_DIRECTORY.name)
    files = {
        PACKAGE_DIRECTORY / name: content
        for name, content in read_files(PACKAGE_DIRECTORY, generated).items()
    }
    files |= {PACKAGED_NOTEBOOKS_DIRECTORY / name: content for name, content in notebooks.items()}
    # `ldfcourse check` needs these for a notebook that has lost its metadata.
    for page in outline.pages.values():
        if page.is_assignment:
            sources = {page.path.name: page.path.read_bytes()}
            for name, content in (sources | read_assignment(page.path).read_data_files()).items():
                files[PACKAGED_BOOK_DIRECTORY / "book/assignments" / name] = content
    entries = {
        PurePosixPath(*path.relative_to(PACKAGE_DIRECTORY.parent).parts): content
        for path, content in files.items()
    }

    dist_info = PurePosixPath(f"ldfcourse-{__version__}.dist-info")
    for path in distribution("ldfcourse").files or ():
        if path.parts[0].endswith(".dist-info") and path.parts[1] in _METADATA_NAMES:
            entries[dist_info.joinpath(*path.parts[1:])] = path.read_binary()
    entries[dist_info / "WHEEL"] = _WHEEL_FILE.encode()
    record = [f"{name},sha256={_hash(content)},{len(content)}" for name, content in entries.items()]
    entries[dist_info / "RECORD"] = "\n".join([*record, f"{dist_info}/RECORD,,\n"]).encode()
    return entries


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _create_binder_files(outline: Outline) -> Files:
    """Make a repository of the unpacked zip install the package when Binder builds it."""
    if not (site_url := outline.course.site_url):
        return {}
    requirements = (
        f"--constraint {site_url}/{launch.CONSTRAINTS_PATH}\n"
        f"ldfcourse[lab] @ {site_url}/{launch.WHEEL_PATH}\n"
    )
    return {
        PurePosixPath("binder/requirements.txt"): requirements.encode(),
        PurePosixPath("binder/runtime.txt"): f"{_BINDER_RUNTIME}\n".encode(),
    }


def _write_zip(path: Path, files: Files) -> None:
    with ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(str(name))  # with a fixed date, so that a rebuild gives the same bytes
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
