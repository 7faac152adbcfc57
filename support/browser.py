"""Drive Chromium and JupyterLab without network access."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

SITE_DIRECTORY = Path(os.environ.get("LDFCOURSE_SITE", "_build/html")).resolve()
CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP_VIEWPORT, PHONE_VIEWPORT = {"width": 1280, "height": 900}, {"width": 390, "height": 800}


def list_site_pages():
    """Return the path of every page within the site, slide decks included."""
    paths = (path.relative_to(SITE_DIRECTORY) for path in sorted(SITE_DIRECTORY.rglob("*.html")))
    return [path.as_posix() for path in paths if path.parts[0] not in ("_static", "lite")]


@contextlib.contextmanager
def launch_chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH)


class OfflineTab:
    """A page that aborts every external request, and records those requests and its errors."""

    def __init__(self, browser, **options):
        self.context = browser.new_context(**{"viewport": DESKTOP_VIEWPORT} | options)
        self.context.route(_is_external, self._abort_request)
        self.page = self.context.new_page()
        self.external_requests, self.errors = [], []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._record_console_error)

    def _abort_request(self, route):
        self.external_requests.append(route.request.url)
        route.abort()

    def _record_console_error(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} {message.location['url']}")


def _is_external(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob") and parts.hostname != "127.0.0.1"


class JupyterLabServer:
    """A running JupyterLab that serves ``directory``."""

    def __init__(self, directory, server):
        self.directory, self._server = directory, server

    def open_notebook(self, page, name=None):
        """Open a notebook in its own workspace, or the default page, and wait for its kernel."""
        path = f"lab/workspaces/{Path(name).stem}/tree/{name}" if name else ""
        page.goto(f"{self._server['url']}{path}?token={self._server['token']}")
        page.wait_for_function(
            """() => window.jupyterapp?.shell.currentWidget?.sessionContext
                ?.kernelDisplayStatus === "idle" """,
            timeout=120_000,
        )

    def run_code(self, page, name, code):
        """Write a notebook of one cell, open it and run it."""
        import nbformat

        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.directory / name)
        self.open_notebook(page, name)
        self.run_all(page)

    def run_all(self, page):
        page.evaluate("() => jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")


@contextlib.contextmanager
def start_jupyterlab(temporary_directory, lab_command=None):
    """Serve the ``notebooks`` subdirectory on a free loopback port, with isolated settings.

    ``lab_command`` is an ``ldfcourse lab`` command to run in place of plain JupyterLab.
    """
    directory, runtime = temporary_directory / "notebooks", temporary_directory / "runtime"
    directory.mkdir(exist_ok=True)
    settings = temporary_directory / "settings" / "@jupyterlab"
    for plugin, values in {
        "apputils-extension/notification": {"fetchNews": "false"},
        "notebook-extension/tracker": {"windowingMode": "none"},  # keep every cell in the page
    }.items():
        path = settings / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values), encoding="utf-8")
    environment = os.environ | {
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTER_CONFIG_DIR": str(temporary_directory / "config"),
        "JUPYTERLAB_SETTINGS_DIR": str(settings.parent),
        "JUPYTERLAB_WORKSPACES_DIR": str(temporary_directory / "workspaces"),
    }
    options = [
        *("--ip=127.0.0.1", "--port=0", "--no-browser", "--allow-root", "--expose-app-in-browser"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    log = temporary_directory / "lab.log"
    with log.open("wb") as output:
        command = lab_command or [sys.executable, "-m", "jupyterlab", str(directory)]
        server = subprocess.Popen(
            [*command, *options], cwd=temporary_directory, env=environment, stderr=output
        )
    try:
        deadline = time.monotonic() + 120
        while b"is running at" not in log.read_bytes():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"JupyterLab did not start: {log.read_text(encoding='utf-8')}")
            time.sleep(0.2)
        yield JupyterLabServer(
            directory, json.loads(next(runtime.glob("jpserver-*.json")).read_bytes())
        )
    finally:
        server.terminate()
        server.wait()
