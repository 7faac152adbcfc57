"""A student who has only the site: an empty Python environment, and the site on loopback.

pip takes the dependencies from the package index that the machine is configured to use.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from zipfile import ZipFile

import nbformat
import psutil
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

from ldfcourse.grading.model.key import read_keys
from ldfcourse.publish.launch import WHEEL_PATH, ZIP_PATH
from support.browser import OfflineTab, start_jupyterlab
from support.classroom import INSTRUCTOR, list_secret_lines
from support.lite import serve_site

pytestmark = pytest.mark.xdist_group("student-environment")


class Student:
    """Follows the Get started page in an empty directory."""

    def __init__(self, page, server, directory):
        self.page, self.server, self.directory = page, server, directory
        page.goto(f"{server.url}book/get_started.html")
        commands = page.locator("pre", has_text="python3 -m venv").inner_text().splitlines()
        self.create_command, self.install_command, self.lab_command = map(shlex.split, commands)
        self.python = directory / self.install_command[0]

    def run(self, *command):
        environment = os.environ | {"PIP_COMPILE": "0"}  # byte-compiling would double the time
        process = subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, encoding="utf-8"
        )
        return process.stdout + process.stderr

    def download_notebook(self, name):
        self.page.goto(f"{self.server.url}book/{name}.html", timeout=120_000)
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name="Download the notebook").click()
        return nbformat.read(download.value.path(), 4)

    def run_all(self, notebook):
        """Execute ``notebook`` in the student's environment, and return each cell's text."""
        manager = KernelManager()
        manager.kernel_spec.argv[0] = str(self.python)
        NotebookClient(notebook, km=manager, timeout=900).execute(
            cwd=self.directory, env=os.environ | {"PIP_COMPILE": "0"}, cleanup_kc=True
        )
        outputs = (cell.get("outputs", []) for cell in notebook.cells)
        return ["".join(output.get("text", "") for output in cell) for cell in outputs]


@pytest.fixture(scope="module")
def student(browser, site, tmp_path_factory):
    tab = OfflineTab(browser)
    with serve_site(site) as server:
        student = Student(tab.page, server, tmp_path_factory.mktemp("é student"))
        student.run(sys.executable, *student.create_command[1:])
        constraints = f"{server.url}downloads/constraints.txt"
        student.run(student.python, "-m", "pip", "install", "-c", constraints, "ipykernel")
        assert "No module named" in student.run(student.python, "-c", "import ldfcourse")
        student.first_outputs = student.run_all(student.download_notebook("chapters/08d_qp"))
        yield student
    tab.context.close()


@pytest.fixture(scope="module")
def lab(student):
    assert "Successfully installed" in student.run(*student.install_command)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", str(student.directory / "numba"))
        with start_jupyterlab(student.directory, student.lab_command) as server:
            yield server


@pytest.fixture
def page(new_tab, lab):
    tab = new_tab(viewport={"width": 1280, "height": 1100})
    tab.page.set_default_timeout(120_000)
    yield tab.page
    tab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    assert tab.external_requests == []


def test_first_cell_installs_the_package_from_the_site_at_the_pinned_versions(student, site):
    assert "Installed." in student.first_outputs[0]
    (path,) = student.directory.glob("ldf-env/lib/*/site-packages/ldfcourse-*/direct_url.json")
    assert json.loads(path.read_bytes())["url"] == student.server.url + WHEEL_PATH
    pins = (site / "downloads/constraints.txt").read_text(encoding="utf-8").split()
    installed = student.run(student.python, "-m", "pip", "freeze").split()
    assert next(line for line in installed if line.startswith("scikit-learn==")) in pins


def test_first_cell_does_nothing_once_the_package_is_installed(student):
    notebook = student.download_notebook("assignments/02_perceptron")
    student.server.sent_paths.clear()
    outputs = student.run_all(notebook)
    assert outputs[0] == ""
    assert not any(path.endswith(".whl") for path in student.server.sent_paths)
    assert "Score on the visible checks: 0/" in outputs[-1]


def test_lab_opens_on_a_start_page_that_leads_to_the_playground(lab, page):
    lab.open_notebook(page)
    assert page.get_by_role("link", name="Assignment 2").is_enabled()
    page.get_by_role("link", name="playground").click()
    page.wait_for_function(
        """() => jupyterapp.shell.currentWidget.title.label === "playground.ipynb"
            && jupyterapp.shell.currentWidget.sessionContext.kernelDisplayStatus === "idle" """
    )
    lab.run_all(page)
    page.locator(".ldf-live .ldf-readout", has_text="misclassified").wait_for()


def test_link_to_another_notebook_scrolls_to_its_section(lab, page):
    lab.open_notebook(page, "chapters/chapter_08f_kernels.ipynb")
    link = page.locator("a[href*='chapter_07_kernels.ipynb'][href*='#7.']:visible").last
    section_number = link.get_attribute("href").partition("#")[2].partition("-")[0]
    link.click()
    page.wait_for_function(
        """number => [...jupyterapp.shell.currentWidget.node.querySelectorAll("h2, h3")].some((h) =>
            h.textContent.startsWith(`${number} `) && h.getBoundingClientRect().top > 0
                && h.getBoundingClientRect().top < innerHeight)""",
        arg=section_number,
    )


def test_run_all_passes_failed_checks_and_the_terminal_gives_the_same_score(student, lab, page):
    name = "assignments/01_hyperplanes.ipynb"
    key = read_keys(INSTRUCTOR, "01")["01_hyperplanes"]
    notebook = nbformat.read(lab.directory / name, 4)
    question = key.assignment.code_questions[-1]
    answer_cells = [cell for cell in notebook.cells if "answer" in cell.metadata.get("tags", ())]
    answer_cells[-1].source = key.solutions[question.name]
    del notebook.metadata["ldfcourse"]  # as some editors do
    nbformat.write(notebook, lab.directory / name)
    lab.open_notebook(page, name)
    lab.run_all(page)
    score = page.locator(".jp-OutputArea-output", has_text="Score on the visible checks")
    last_line = score.inner_text().strip().splitlines()[-1]
    assert f": {question.points:g}/" in last_line
    assert page.get_by_text("Not answered yet").count() > 3

    page.evaluate(
        """async (command) => {
            const terminal = await jupyterapp.serviceManager.terminals.startNew({ cwd: "" });
            window.terminalText = "";
            terminal.messageReceived.connect((_, message) => (terminalText += message.content));
            terminal.send({ type: "stdin", content: [command] });
        }""",
        f"ldfcourse check {name}\r",
    )
    page.wait_for_function("line => terminalText.includes(line)", arg=last_line)


def test_chapter_2_runs_to_its_end_with_other_digits(student, lab):
    notebook = nbformat.read(lab.directory / "chapters/chapter_02_perceptron.ipynb", 4)
    cells = [c for c in notebook.cells if c.cell_type == "code" and "digits([3, 8])" in c.source]
    assert cells
    for cell in cells:
        cell.source = cell.source.replace("digits([3, 8])", "digits([1, 7])")
    student.run_all(notebook)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")


def test_lab_compiles_in_the_background_so_that_a_first_fit_does_not(student, lab):
    def is_compiling():
        descendants = psutil.Process().children(recursive=True)
        return any(
            "ldfcourse.publish.warm_up" in process.as_dict(["cmdline"], [])["cmdline"]
            for process in descendants
        )

    deadline = time.monotonic() + 600
    while is_compiling():
        assert time.monotonic() < deadline
        time.sleep(0.5)
    cache = Path(os.environ["NUMBA_CACHE_DIR"])
    compiled = set(cache.rglob("*.nbc"))
    code = """from ldfcourse import *; from ldfcourse import datasets
for method in Perceptron, WidrowHoff, SVM, LogisticRegression:
    print(method().fit(*datasets.digits([1, 7])).n_features_in_)"""
    assert student.run(student.python, "-W", "ignore", "-c", code).split() == ["64"] * 4
    assert set(cache.rglob("*.nbc")) == compiled != set()


@pytest.mark.parametrize("path", [WHEEL_PATH, ZIP_PATH])
def test_archive_has_distinctly_named_notebooks_and_no_key_or_test(site, path):
    with ZipFile(site / path) as archive:
        files = {Path(name): archive.read(name) for name in archive.namelist()}
    notebooks = {p: nbformat.reads(files[p].decode(), 4) for p in files if p.suffix == ".ipynb"}
    assert len({path.name for path in notebooks}) == len(notebooks) > 22
    texts = {path: content.decode(errors="replace") for path, content in files.items()}
    for name, notebook in notebooks.items():
        assert notebook.cells[0].id == "install"
        assert not any("test" in cell.metadata.get("tags", ()) for cell in notebook.cells)
        texts[name] = "\n".join(cell.source for cell in notebook.cells)
    for name, key in read_keys(INSTRUCTOR).items():
        handout = "\n".join(text for path, text in texts.items() if path.stem == name)
        assert key.assignment.get_sources("answer")[-1] in handout
        assert [line for line in list_secret_lines(key) if line in handout] == []
        for block in [*key.hidden.values(), *key.solutions.values()]:
            assert [path for path, text in texts.items() if block in text] == []
