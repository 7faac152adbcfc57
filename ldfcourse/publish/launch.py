"""What a notebook needs to run elsewhere: its install cell, and links to hosted services."""

import re
import shutil
import subprocess
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlencode, urlsplit

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from ldfcourse import __version__
from ldfcourse.publish.course import CourseConfig

#: Paths within the site.
WHEEL_PATH = f"downloads/ldfcourse-{__version__}-py3-none-any.whl"
CONSTRAINTS_PATH = "downloads/constraints.txt"
ZIP_PATH = "downloads/ldfcourse-notebooks.zip"
DEFAULT_BRANCH = "main"

# The package is not on PyPI, where anyone could register its name, so pip always gets a URL.
_INSTALL_CELL = """\
# Run this cell first. It installs the course's package, only if that is missing.
def install_course_package(site_url="{site_url}"):
    from importlib import invalidate_caches, util

    if (spec := util.find_spec("ldfcourse")) and spec.origin:
        return
    if not site_url:
        raise ModuleNotFoundError(
            "ldfcourse is not installed. Set site_url in this cell to the address of the "
            "course's site, which its Get started page shows, and run the cell again."
        )
    import subprocess
    import sys

    site_url = site_url.rstrip("/")
    command = [sys.executable, "-m", "pip", "install", "--prefer-binary"]
    command.append(f"ldfcourse[notebooks] @ {{site_url}}/{wheel_path}")
    if not util.find_spec("numpy"):  # otherwise keep the installed versions, as on Colab
        command += ["--constraint", f"{{site_url}}/{constraints_path}"]
    print("Installing ldfcourse. This can take a few minutes.", flush=True)
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if process.returncode:
        raise RuntimeError(f"pip could not install from {{site_url}}:\\n{{process.stderr}}")
    invalidate_caches()
    print("Installed. If an import or an explorer fails, restart the kernel and reload the page.")


install_course_package()"""


def create_install_cell(course: CourseConfig) -> NotebookNode:
    """Return a notebook's first cell. ``start.js`` fills in an empty ``site_url`` on download."""
    source = _INSTALL_CELL.format(
        site_url=course.site_url, wheel_path=WHEEL_PATH, constraints_path=CONSTRAINTS_PATH
    )
    return new_code_cell(source, id="install", metadata={"jupyter": {"source_hidden": True}})


def create_launch_urls(course: CourseConfig, notebook_path: PurePosixPath) -> dict[str, str]:
    """Return the URL that opens a notebook on each available service, by the link's text.

    The services read notebooks from Git, so ``repository_url`` must hold the unpacked zip.
    """
    repository_url, branch = _split_repository_url(course.repository_url)
    repository, urls = urlsplit(repository_url), {}
    if course.site_url and repository_url:
        binder_spec = f"git/{quote(repository_url, safe='')}"
        if repository.hostname == "github.com":  # Colab reads no other host
            binder_spec = f"gh{repository.path}"
            colab_path = f"github{repository.path}/blob/{branch}/{quote(str(notebook_path))}"
            urls["Open in Colab"] = f"https://colab.research.google.com/{colab_path}"
        query = urlencode({"urlpath": f"lab/tree/{notebook_path}"})
        urls["Open in Binder"] = (
            f"https://mybinder.org/v2/{binder_spec}/{quote(branch, safe='')}?{query}"
        )
    if course.jupyterhub_url and repository_url:
        urlpath = f"lab/tree/{PurePosixPath(repository.path).name}/{notebook_path}"
        query = urlencode({"repo": repository_url, "branch": branch, "urlpath": urlpath})
        hub_url = course.jupyterhub_url.removesuffix("/hub")
        urls["Open in JupyterHub"] = f"{hub_url}/hub/user-redirect/git-pull?{query}"
    elif course.jupyterhub_url:
        urls["Go to JupyterHub"] = course.jupyterhub_url
    return urls


def reject_repository_with_keys(course: CourseConfig, root: Path) -> None:
    """Raise ValueError if ``repository_url`` is a Git remote of `root`, which has the keys."""
    if not (course.repository_url and (root / "instructor").is_dir() and shutil.which("git")):
        return
    process = subprocess.run(
        ["git", "remote", "--verbose"], cwd=root, capture_output=True, text=True, errors="replace"
    )
    if _identify_repository(course.repository_url) in map(
        _identify_repository, process.stdout.split()
    ):
        raise ValueError(
            f"repository_url {course.repository_url} is the course's own repository, which has the "
            f"answer keys. Publish the contents of the site's {ZIP_PATH} in a separate "
            "repository, and give its URL."
        )


def _split_repository_url(url: str) -> tuple[str, str]:
    """Return the repository's URL, and the branch that a ``/tree/BRANCH`` suffix names."""
    repository_url, _, branch = url.replace("/-/tree/", "/tree/").partition("/tree/")
    return repository_url.removesuffix(".git"), branch or DEFAULT_BRANCH


def _identify_repository(url: str) -> str:
    """Return ``host/owner/name``, which is the same for the HTTPS and the SSH address."""
    address = re.sub(r"^(\w+://)?([^@/]+@)?", "", _split_repository_url(url.rstrip("/"))[0])
    return re.sub(r":(\d+/)?", "/", address).lower()
