"""Write ``lite/``: JupyterLite with the assignments, and the runtime that the pages share."""

import hashlib
import io
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import nbformat

from ldfcourse import __version__
from ldfcourse._sources import PACKAGE_DIRECTORY
from ldfcourse.grading.model.assignment import read_assignment
from ldfcourse.publish.browser.downloads import Downloads, run_tool
from ldfcourse.publish.notebooks import create_notebook
from ldfcourse.publish.outline import Outline, Page

LITE_DIRECTORY = "lite"
STATIC_DIRECTORY = Path(__file__).parent / "static"
KERNEL_PLUGIN = "@jupyterlite/pyodide-kernel-extension:kernel"
DOWNLOAD_BUTTON = {
    "name": "download",
    "label": "Download",
    "caption": "Save the notebook and download it",
    "command": "apputils:run-all-enabled",
    # A download reads the saved file, which may lack the latest edit.
    "args": {"commands": ["docmanager:save", "docmanager:download"]},
    "rank": 11,
}
SETTINGS_OVERRIDES = {
    # With the default interval, a reload would lose up to two minutes of work. With one
    # second, saves overlap on a slow computer, and Jupyter reports that the file has changed.
    "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 5},
    # Handouts name the kernel "python3", and this one is "python", so a dialog would open.
    "@jupyterlab/notebook-extension:tracker": {"autoStartDefaultKernel": True},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/notebook-extension:panel": {"toolbar": [DOWNLOAD_BUTTON]},
}


def get_notebook_name(page: Page) -> str:
    """Return an assignment's file name in JupyterLite. Browsers store students' work under it."""
    return f"{page.path.stem}.ipynb"


def remove_lite(site: Path) -> None:
    """Delete an earlier build's JupyterLite, which may hold an assignment since withdrawn."""
    if (site / LITE_DIRECTORY).exists():
        shutil.rmtree(site / LITE_DIRECTORY)


def write_lite(outline: Outline, pages: list[Page], downloads: Downloads, site: Path) -> None:
    """Add JupyterLite to ``site``, with the assignments among ``pages``."""
    directory = site / LITE_DIRECTORY
    print("Building JupyterLite", flush=True)
    with TemporaryDirectory() as temporary_directory:
        source = Path(temporary_directory)
        (source / "files").mkdir()
        for page in (page for page in pages if page.is_assignment):
            notebook = create_notebook(outline, page, links=False)
            nbformat.write(notebook, source / "files" / get_notebook_name(page))
            for name, content in read_assignment(page.path).read_data_files().items():
                (source / "files" / name).parent.mkdir(parents=True, exist_ok=True)
                (source / "files" / name).write_bytes(content)
        package_names = _write_runtime(downloads, directory / "static" / "pyodide")
        _write_json(source / "jupyter-lite.json", _create_app_config(package_names))
        _write_json(source / "overrides.json", SETTINGS_OVERRIDES)
        _run_builder(downloads, source, source / "_output")
        shutil.copytree(source / "_output", directory, dirs_exist_ok=True)
    # The notebook page requests these icons as the kernel's status changes, but ships neither.
    (directory / "static/favicons").mkdir()
    for name in ("favicon-notebook.ico", "favicon-busy-1.ico"):
        shutil.copy(directory / "notebooks/favicon.ico", directory / "static/favicons" / name)
    for assets in (STATIC_DIRECTORY, downloads.editor):
        shutil.copytree(assets, directory / "practice", dirs_exist_ok=True)


def _run_builder(downloads: Downloads, source: Path, output_directory: Path) -> None:
    options = {
        "output_dir": str(output_directory),
        "federated_extensions": [str(downloads.kernel_wheel)],
        "ignore_sys_prefix": True,  # the lab extensions of this environment
        "no_sourcemaps": True,
    }
    _write_json(source / "jupyter_lite_config.json", {"LiteBuildConfig": options})
    command = [sys.executable, "-m", "jupyterlite_core", "build"]
    search_path = filter(None, [str(downloads.builder), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}
    run_tool(command, source, "JupyterLite could not be built:", environment)


def _create_app_config(package_names: list[str]) -> dict[str, Any]:
    kernel_settings = {
        "pyodideUrl": "./static/pyodide/pyodide.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": package_names},
    }
    return {
        "jupyter-lite-schema-version": 0,
        "jupyter-config-data": {
            "appUrl": "./tree",
            "exposeAppInBrowser": True,
            "litePluginSettings": {KERNEL_PLUGIN: kernel_settings},
        },
    }


def _write_runtime(downloads: Downloads, directory: Path) -> list[str]:
    """Copy Pyodide, make its lock file list the site's wheels only, and return their names."""
    shutil.copytree(downloads.runtime, directory)
    wheel = _create_package_wheel()
    # The build tag changes with the content, so that no browser uses a stale copy.
    build_tag = f"0{hashlib.sha256(wheel).hexdigest()[:8]}"
    (directory / f"ldfcourse-{__version__}-{build_tag}-py3-none-any.whl").write_bytes(wheel)
    lock = json.loads((directory / "pyodide-lock.json").read_bytes())
    entries = map(_create_lock_entry, sorted(directory.glob("*.whl")))
    lock["packages"] = {entry["name"]: entry for entry in entries}
    _write_json(directory / "pyodide-lock.json", lock)
    return list(lock["packages"])


def _create_lock_entry(wheel: Path) -> dict[str, Any]:
    name, version, *_ = wheel.name.split("-")
    return {
        "name": name.replace("_", "-"),
        "version": version,
        "file_name": wheel.name,
        "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
        "package_type": "package",
        "install_dir": "site",
        # Both are empty because the kernel and the pages name every package that they load.
        "depends": [],
        "imports": [],
    }


def _create_package_wheel() -> bytes:
    """Return a reproducible wheel of the modules that a check cell can import."""
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, data in _iterate_wheel_members():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return content.getvalue()


def _iterate_wheel_members() -> Iterator[tuple[str, bytes]]:
    for path in sorted(
        [*PACKAGE_DIRECTORY.glob("*.py"), *PACKAGE_DIRECTORY.glob("grading/**/*.py")]
    ):
        yield path.relative_to(PACKAGE_DIRECTORY.parent).as_posix(), path.read_bytes()
    for name, text in {
        "METADATA": f"Metadata-Version: 2.1\nName: ldfcourse\nVersion: {__version__}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }.items():
        yield f"ldfcourse-{__version__}.dist-info/{name}", text.encode()


def _write_json(path: Path, data: dict[str, Any]) -> None:
    path.write_text(json.dumps(data), encoding="utf-8")
