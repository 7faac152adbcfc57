"""A gradebook and handouts from before variants and partial credit keep their marks."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ldfcourse.grading.gradebook.database import GRADEBOOK_FORMAT, Gradebook
from support.classroom import read_marks, run_command, run_grade, write_files

FIXTURES = Path(__file__).with_name("format_2")


def read_scores(directory):
    return {s: row | {"row_id": ""} for s, row in read_marks(directory).items()}


def list_columns(path):
    query = (
        "SELECT m.name, c.name, c.type, c.[notnull], c.dflt_value "
        "FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
    )
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (GRADEBOOK_FORMAT,)
        return connection.execute(query).fetchall()


def test_migration_keeps_every_mark_and_gives_the_current_schema(tmp_path):
    directory = shutil.copytree(FIXTURES / "out", tmp_path / "out")
    assert run_command("term", directory) == 0
    assert read_scores(directory) == read_scores(FIXTURES / "out")
    Gradebook(tmp_path / "new.sqlite").close()
    assert list_columns(directory / "gradebook.sqlite") == list_columns(tmp_path / "new.sqlite")
    assert "origin is on its positive side" in (directory / "feedback/unsigned.html").read_text()


@pytest.mark.usefixtures("sandbox_available")
@pytest.mark.parametrize("has_metadata", [True, False])
def test_todays_key_gives_old_handouts_the_same_marks(tmp_path, has_metadata):
    directory = shutil.copytree(FIXTURES / "out", tmp_path / "out")
    notebooks = {path.name: json.loads(path.read_bytes()) for path in FIXTURES.glob("in/*")}
    if not has_metadata:
        notebooks = {name: notebook | {"metadata": {}} for name, notebook in notebooks.items()}
    assert run_grade(write_files(tmp_path / "in", notebooks), directory) == 0
    assert read_scores(directory) == read_scores(FIXTURES / "out")
