"""Download the third-party files of ``build --browser`` once, as ``pins/`` specifies them."""

import hashlib
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from platformdirs import user_cache_path

PINS_DIRECTORY = Path(__file__).parent / "pins"
#: The ABI of the Pyodide version in package.json.
PYTHON_VERSION, WHEEL_PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
    "pyodide-lock.json",
)


class BrowserBuildError(ValueError):
    """A download or a tool of ``build --browser`` failed."""


@dataclass(frozen=True)
class Downloads:
    """The contents of a complete cache directory."""

    directory: Path

    @property
    def runtime(self) -> Path:
        """Pyodide, and the wheels that it loads."""
        return self.directory / "runtime"

    @property
    def builder(self) -> Path:
        """A directory for ``sys.path`` that holds ``jupyterlite_core``."""
        return self.directory / "builder"

    @property
    def kernel_wheel(self) -> Path:
        return self.directory / "kernel.whl"

    @property
    def editor(self) -> Path:
        """CodeMirror as one ES module, and its licences."""
        return self.directory / "editor"


def fetch_downloads() -> Downloads:
    """Return the cached downloads, running npm and pip first if the pins are new."""
    inputs = [*sorted(filter(Path.is_file, PINS_DIRECTORY.iterdir())), Path(__file__)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    directory = user_cache_path("ldfcourse") / "browser" / digest[:16]
    if directory.is_dir():
        return Downloads(directory)
    if not (npm := shutil.which("npm")):
        raise BrowserBuildError(
            "--browser needs npm to download Pyodide, and npm is not on PATH. "
            "Install Node.js 18 or later (https://nodejs.org), or build without --browser."
        )
    print(f"Downloading Python for the browser to {directory}", flush=True)
    directory.parent.mkdir(parents=True, exist_ok=True)
    # The rename makes an interrupted download invisible to later builds.
    with TemporaryDirectory(dir=directory.parent) as temporary_directory:
        work_directory = shutil.copytree(PINS_DIRECTORY, Path(temporary_directory, "work"))
        downloads = Downloads(Path(temporary_directory, "result"))
        _fetch_wheels(work_directory, downloads)
        _fetch_npm_packages(npm, work_directory, downloads)
        if not directory.is_dir():  # a concurrent build may have finished first
            downloads.directory.rename(directory)
    return Downloads(directory)


def run_tool(
    command: list[str], directory: Path, failure: str, environment: dict[str, str] | None = None
) -> None:
    """Run ``command`` in ``directory``. If it fails, raise ``failure`` with its last output."""
    process = subprocess.run(
        command,
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        raise BrowserBuildError("\n".join([failure, *process.stdout.splitlines()[-12:]]))


def _format_download_failure(tool: str, registry: str) -> str:
    return (
        f"{tool} could not download the pinned packages from {registry}. The first build with "
        f"--browser needs a network connection; later builds do not. {tool} reported:"
    )


def _fetch_wheels(work_directory: Path, downloads: Downloads) -> None:
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--retries=2", "--no-deps"),
        *("--require-hashes", "--requirement=requirements.txt", "--only-binary=:all:"),
        *(f"--python-version={PYTHON_VERSION}", f"--platform={WHEEL_PLATFORM}"),
        f"--dest={downloads.runtime}",
    ]
    run_tool(command, work_directory, _format_download_failure("pip", "PyPI"))
    next(downloads.runtime.glob("jupyterlite_pyodide_kernel-*")).rename(downloads.kernel_wheel)
    for name in ("jupyterlite_core", "doit"):
        with ZipFile(wheel := next(downloads.runtime.glob(f"{name}-*"))) as archive:
            archive.extractall(downloads.builder)
        wheel.unlink()


def _fetch_npm_packages(npm: str, work_directory: Path, downloads: Downloads) -> None:
    command = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=0"]
    run_tool(command, work_directory, _format_download_failure("npm", "its registry"))
    modules = work_directory / "node_modules"
    for name in PYODIDE_FILES:
        shutil.copy(modules / "pyodide" / name, downloads.runtime)
    run_tool([npm, "run", "build"], work_directory, "esbuild could not bundle the editor:")
    downloads.editor.mkdir()
    shutil.copy(work_directory / "editor.bundle.js", downloads.editor / "editor.js")
    licences = sorted([*modules.glob("*/LICENSE"), *modules.glob("@*/*/LICENSE")])
    (downloads.editor / "editor.LICENSE.txt").write_bytes(
        b"\n\n".join(path.parent.name.encode() + b"\n\n" + path.read_bytes() for path in licences)
    )
