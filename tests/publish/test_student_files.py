"""The install cell, the launch links, the downloads, and a student's directory of notebooks."""

import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import nbformat
import pytest

from ldfcourse.publish import launch
from ldfcourse.publish.course import CourseConfig
from ldfcourse.publish.downloads import write_downloads
from ldfcourse.publish.notebooks import create_notebook, write_notebooks
from ldfcourse.publish.outline import Outline
from tests.publish.sample_book import CHAPTER_PATH, read_page, replace_in_file, run_cli

SITE_URL = "https://example.org/course"
REPOSITORY_URL = "https://github.com/owner/notebooks"
NOTEBOOK_PATH = PurePosixPath("chapters/chapter_01_lines.ipynb")


def create_urls(**settings):
    return launch.create_launch_urls(CourseConfig("Title", **settings), NOTEBOOK_PATH)


@pytest.mark.parametrize(("suffix", "branch"), [("", "main"), (".git", "main"), ("/tree/b", "b")])
def test_github_repository_opens_on_each_service(suffix, branch):
    urls = create_urls(
        site_url=SITE_URL,
        repository_url=REPOSITORY_URL + suffix,
        jupyterhub_url="https://hub.example.org",
    )
    path = "chapters%2Fchapter_01_lines.ipynb"
    assert list(urls.values()) == [
        f"https://colab.research.google.com/github/owner/notebooks/blob/{branch}/{NOTEBOOK_PATH}",
        f"https://mybinder.org/v2/gh/owner/notebooks/{branch}?urlpath=lab%2Ftree%2F{path}",
        "https://hub.example.org/hub/user-redirect/git-pull"
        "?repo=https%3A%2F%2Fgithub.com%2Fowner%2Fnotebooks"
        f"&branch={branch}&urlpath=lab%2Ftree%2Fnotebooks%2F{path}",
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"site_url": SITE_URL}, []),
        ({"repository_url": REPOSITORY_URL}, []),
        ({"site_url": SITE_URL, "repository_url": "https://gitlab.com/a/b"}, ["Open in Binder"]),
        ({"jupyterhub_url": "https://hub.example.org"}, ["Go to JupyterHub"]),
    ],
)
def test_only_links_that_can_work_are_offered(settings, expected):
    assert list(create_urls(**settings)) == expected


def test_configured_site_shows_the_links_and_refuses_its_own_repository(sample):
    (sample / "course.yml").write_text(f"site_url: {SITE_URL}\nrepository_url: {REPOSITORY_URL}\n")
    arguments = ["build", "--config", "course.yml", "--only", "01"]
    assert (result := run_cli(sample, *arguments)).returncode == 0, result.stderr
    links = read_page(sample, "book/chapters/01_lines").select(".ldf-downloads a")
    assert {"Open in Colab", "Open in Binder"} <= {link.get_text() for link in links}
    with ZipFile(sample / "_build/html" / launch.ZIP_PATH) as archive:
        assert f"@ {SITE_URL}/downloads/" in archive.read("binder/requirements.txt").decode()
        assert SITE_URL in archive.read(str(NOTEBOOK_PATH)).decode()

    (sample / "instructor").mkdir()
    for command in ("init --quiet", "remote add origin git@github.com:Owner/notebooks.git"):
        subprocess.run(["git", *command.split()], cwd=sample, check=True)
    result = run_cli(sample, *arguments)
    assert result.returncode == 1
    assert "has the answer keys" in result.stderr


def run_install_cell(directory, site_url):
    """Run the cell in a Python that cannot import any installed package, pip included."""
    source = launch.create_install_cell(CourseConfig("Title", site_url=site_url)).source
    source = f"import sys; sys.executable = 'false'\n{source}"
    command = [sys.executable, "-S", "-E", "-c", source]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True).stderr


def test_install_cell_without_a_site_url_says_what_to_set(tmp_path):
    (tmp_path / "ldfcourse").mkdir()  # a directory of this name is not the package
    assert "Set site_url in this cell" in run_install_cell(tmp_path, "").splitlines()[-1]


def test_install_cell_reports_a_failure_of_pip(tmp_path):
    assert f"pip could not install from {SITE_URL}" in run_install_cell(tmp_path, SITE_URL)


def test_wheel_is_reproducible_and_has_notebooks_but_no_chapter_source(sample, tmp_path):
    wheels = []
    for name in "ab":
        write_downloads(Outline(sample), tmp_path / name, [])
        wheels.append(tmp_path / name / launch.WHEEL_PATH)
    assert wheels[0].read_bytes() == wheels[1].read_bytes()
    with ZipFile(wheels[0]) as archive:
        names = archive.namelist()
        record = archive.read(names[-1]).decode()
    assert f"ldfcourse/_notebooks/{NOTEBOOK_PATH}" in names
    assert [name for name in names if name.endswith((".md", ".pyc", ".nbi"))] == []
    assert [line.partition(",")[0] for line in record.splitlines()] == names


def test_link_to_another_notebook_names_the_heading_above_its_label(sample):
    dual_path = sample / "book/chapters/02a_dual.md"
    replace_in_file(dual_path, "## The dual", "## The *dual* of $C$ (optional)")
    dual_path.write_text(f"---\nkernelspec: {{}}\n---\n{dual_path.read_text()}")
    outline = Outline(sample)
    notebook = create_notebook(outline, outline.pages[CHAPTER_PATH.removesuffix(".md")])
    link = "[Theorem 2.2](chapter_02a_dual.ipynb#2.2.1-The-dual-of-%24C%24-(optional))"
    assert any(link in cell.source for cell in notebook.cells)


def test_start_page_is_regenerated_after_jupyterlab_saves_it_unchanged(sample):
    write_notebooks(sample, sample / "out")
    path = sample / "out/start.ipynb"
    replace_in_file(path, '"display_name": "Python 3"', '"display_name": "Python 3 (ipykernel)"')
    assert write_notebooks(sample, sample / "out")[1] == []
    replace_in_file(path, "## Chapters", "## My notes")
    assert write_notebooks(sample, sample / "out")[1] == [path]


@pytest.fixture
def old_directory(sample):
    """The sample book's notebook, as it was written before chapters had a prefix."""
    (sample / "out/chapters").mkdir(parents=True)
    shutil.copy(Path(__file__).parent / "unprefixed/01_lines.ipynb", sample / "out/chapters")
    return sample / "out/chapters"


def test_unmodified_notebook_with_the_old_name_is_replaced(sample, old_directory):
    assert write_notebooks(sample, sample / "out")[1] == []
    (path,) = old_directory.iterdir()
    assert (path.name, nbformat.read(path, 4).cells[0].id) == (NOTEBOOK_PATH.name, "install")


def test_saved_work_moves_to_the_new_name_with_its_links(sample, old_directory):
    replace_in_file(old_directory / "01_lines.ipynb", "# Your answer", "# [é](01_lines.ipynb)")
    expected = (old_directory / "01_lines.ipynb").read_bytes().replace(b"(01_", b"(chapter_01_")
    for _ in range(2):
        (path,) = write_notebooks(sample, sample / "out")[1]
        assert (list(old_directory.iterdir()), path.read_bytes()) == ([path], expected)


def test_saved_work_under_both_names_is_kept(sample, old_directory):
    (old_directory / NOTEBOOK_PATH.name).write_text("new work")
    before = {path: path.read_bytes() for path in old_directory.iterdir()}
    write_notebooks(sample, sample / "out")
    assert {path: path.read_bytes() for path in old_directory.iterdir()} == before
