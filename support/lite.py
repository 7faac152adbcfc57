"""Serve a built site on loopback, and use its practice exercises and JupyterLite as a student."""

import contextlib
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

#: GitHub Pages serves a project below the root, so a root-relative URL must not work here either.
URL_PREFIX = "/course"
TIMEOUT_MS = 240_000


class SiteServer(ThreadingHTTPServer):
    """Serves ``directory`` uncompressed, and records each file that it sends."""

    def __init__(self, directory, bytes_per_second=None):
        super().__init__(("127.0.0.1", 0), _SiteHandler)
        self.directory, self.bytes_per_second = directory, bytes_per_second
        self.url = f"http://127.0.0.1:{self.server_port}{URL_PREFIX}/"
        self.sent_paths = []
        self.link_lock = threading.Lock()


class _SiteHandler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.directory = str(self.server.directory)
        is_in_site = path.startswith(f"{URL_PREFIX}/")
        return super().translate_path(path.removeprefix(URL_PREFIX) if is_in_site else "/missing")

    def copyfile(self, source, outputfile):
        self.server.sent_paths.append(source.name)
        with contextlib.suppress(ConnectionError):  # the tab has been closed
            for chunk in iter(partial(source.read, 2**16), b""):
                if self.server.bytes_per_second:
                    with self.server.link_lock:  # all connections share the bandwidth
                        time.sleep(len(chunk) / self.server.bytes_per_second)
                outputfile.write(chunk)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serve_site(directory, bytes_per_second=None):
    with SiteServer(directory, bytes_per_second) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class PracticeBox:
    """The first practice exercise of an open page."""

    def __init__(self, page):
        page.set_default_timeout(TIMEOUT_MS)
        self.page, self.box = page, page.locator(".ldf-box-practice").first
        self.editor = self.box.get_by_role("textbox", name="Your Python code")
        self.status = self.box.get_by_role("status")
        self.output = self.box.get_by_role("region", name="Output")
        page.evaluate("window.MathJax?.startup?.promise")  # typesetting moves the box
        self.box.evaluate("box => box.scrollIntoView({behavior: 'instant', block: 'center'})")
        self.editor.wait_for()

    def get_code(self):
        return "\n".join(self.editor.locator(".cm-line").all_text_contents())

    def set_code(self, code):
        self.editor.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(code)

    def click_button(self, name):
        self.box.get_by_role("button", name=name).click()

    def wait_for_verdict(self):
        verdict = self.page.locator("[data-state=passed], [data-state=failed]")
        self.box.and_(verdict).wait_for()
        return self.status.inner_text()

    def run_code(self, code):
        self.set_code(code)
        self.click_button("Run")
        return self.wait_for_verdict()


class LiteNotebook:
    """The notebook that a page of JupyterLite shows, or is about to show."""

    def __init__(self, page):
        page.set_default_timeout(TIMEOUT_MS)
        self.page = page
        page.wait_for_function("() => window.jupyterapp?.shell.currentWidget?.context?.isReady")

    def evaluate(self, body, argument=None):
        """Run the JavaScript ``body`` with ``panel``, ``cells`` and ``argument`` defined."""
        return self.page.evaluate(
            "async (argument) => { const panel = jupyterapp.shell.currentWidget; "
            f"const cells = panel.model.sharedModel.cells; {body} }}",
            argument,
        )

    def get_sources(self):
        return self.evaluate("return cells.map((cell) => cell.getSource())")

    def fill_answers(self, assignment, answers):
        """Replace the stub of each code question by its entry in ``answers``, if it has one."""
        sources = self.get_sources()
        edits = [
            (sources.index(assignment.cells[question.answer_cell].source), answers[question.name])
            for question in assignment.code_questions
            if question.name in answers
        ]
        self.evaluate("for (const [i, source] of argument) cells[i].setSource(source)", edits)

    def start_run_all(self):
        self.page.wait_for_function("() => !!jupyterapp.shell.currentWidget.sessionContext.session")
        self.page.get_by_role("menuitem", name="Run", exact=True).click()
        self.page.get_by_text("Run All Cells", exact=True).click()

    def get_output(self):
        return self.evaluate(
            """return cells.flatMap((cell) => cell.outputs ?? [])
                .flatMap((output) => output.text ?? output.evalue ?? []).join("")"""
        )

    def wait_for_output(self, text):
        """Return the text of all the outputs, once it contains ``text``."""
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while text not in (output := self.get_output()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"No output contains {text!r}. The outputs are:\n{output}")
            self.page.wait_for_timeout(200)
        return output

    def run_all(self):
        self.start_run_all()
        return self.wait_for_output("Score on the visible checks")

    def download(self, directory):
        with self.page.expect_download() as download:
            self.page.get_by_role("toolbar").get_by_text("Download").click()
        download.value.save_as(path := directory / download.value.suggested_filename)
        return path


def open_assignment_page(page, server, name):
    """Open an assignment's page, and return its link to JupyterLite."""
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(f"{server.url}book/assignments/{name}.html")
    return page.get_by_role("link", name="Open in the browser").first
