"""A small book to build in tests, and helpers to read the output."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
SHARED_FILES = ["_config.yml", "book/references/shared.bib", "book/reference/bibliography.md"]
CHAPTER_PATH = "book/chapters/01_lines.md"


def copy_sample(directory):
    """Make a small book that uses every markup element, and the real book's settings."""
    shutil.copytree(Path(__file__).parent / "sample", directory, dirs_exist_ok=True)
    shutil.copytree(ROOT / "book/_static", directory / "book/_static")
    for name in SHARED_FILES:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, directory / name)
    return directory


def replace_in_file(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def run_cli(directory, *arguments):
    """Run the command in a subprocess, since Sphinx keeps global state."""
    command = [sys.executable, "-X", "utf8", "-m", "ldfcourse", *arguments]
    environment = {**os.environ, "LDFCOURSE_CACHE_DIR": str(directory / ".cache")}
    return subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, encoding="utf-8"
    )


def read_page(directory, name):
    path = directory / "_build" / "html" / f"{name}.html"
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def get_text(element):
    return " ".join(element.get_text().split())
