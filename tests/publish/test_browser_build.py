"""How ``build --browser`` fails, and what a site without it shows. No test uses the network."""

import json
import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from ldfcourse.publish.browser import downloads
from tests.publish.sample_book import CHAPTER_PATH, ROOT, get_text, read_page, run_cli


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, with pip restricted to the files in ``tmp_path``."""
    monkeypatch.setattr(downloads, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    return tmp_path / "cache" / "browser"


def test_missing_npm_is_reported_before_any_download(cache, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(ValueError, match=r"npm is not on PATH\. Install Node\.js"):
        downloads.fetch_downloads()
    assert not cache.exists()


def test_unavailable_package_is_reported_and_nothing_is_cached(cache):
    with pytest.raises(ValueError, match=r"(?s)needs a network connection.*No matching distrib"):
        downloads.fetch_downloads()
    assert list(cache.iterdir()) == []


def test_wheel_with_another_hash_is_refused(cache, tmp_path, monkeypatch):
    pins = shutil.copytree(downloads.PINS_DIRECTORY, tmp_path / "pins")
    (pins / "requirements.txt").write_text(f"comm==1 --hash=sha256:{'0' * 64}", encoding="utf-8")
    monkeypatch.setattr(downloads, "PINS_DIRECTORY", pins)
    ZipFile(tmp_path / "comm-1-py3-none-any.whl", "w").close()
    with pytest.raises(ValueError, match="DO NOT MATCH THE HASHES"):
        downloads.fetch_downloads()
    assert list(cache.iterdir()) == []


def test_every_npm_package_has_a_hash_and_no_address():
    lock = json.loads((downloads.PINS_DIRECTORY / "package-lock.json").read_bytes())
    packages = [package for path, package in lock["packages"].items() if path]
    assert packages
    assert all(p["integrity"].startswith("sha512-") and "resolved" not in p for p in packages)


def test_modules_that_run_in_the_browser_need_only_numpy():
    code = (
        "import sys, numpy; before = set(sys.modules)\n"
        "import ldfcourse.grading.checks, ldfcourse.grading.practice\n"
        "print(*{n.split('.')[0] for n in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(names) - {"numpy"} == {"ldfcourse"}


def test_plain_build_shows_the_exercise_as_text_and_removes_an_earlier_lite(sample):
    (sample / "book/practice").mkdir()
    shutil.copy(ROOT / "book/practice/softmax.md", sample / "book/practice")
    with (sample / CHAPTER_PATH).open("a", encoding="utf-8") as chapter:
        chapter.write("\n:::{include-practice} softmax\n:::\n")
    (sample / "_build/html/lite/files").mkdir(parents=True)
    process = run_cli(sample, "build", "--only", "01")
    assert process.returncode == 0, process.stderr

    page = read_page(sample, CHAPTER_PATH.removesuffix(".md"))
    exercise = page.select_one("#practice-softmax")
    assert get_text(exercise).startswith("Practice 1.1Softmax probabilities")
    assert "raise NotImplementedError" in get_text(exercise.pre)
    assert "keepdims" in get_text(exercise.find_next_sibling("details"))
    assert not page.select("[src*='lite/'], [href*='lite/']")
    assert not (sample / "_build/html/lite").exists()
