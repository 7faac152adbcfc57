"""A student downloads their own variant from the class's page, and runs it in JupyterLite."""

from support.classroom import write_files
from support.lite import TIMEOUT_MS, LiteNotebook
from support.variant_class import (
    create_variant_key,
    fill_answers,
    format_canvas_roster,
    get_label,
    hand_out,
    read_own_handout,
)


def test_each_identifier_downloads_its_owners_notebook(new_tab, tmp_path):
    assert hand_out(tmp_path, format_canvas_roster(range(3))) == 0
    tab = new_tab()
    tab.page.goto((tmp_path / "handouts/01_hyperplanes.html").as_uri())
    field = tab.page.get_by_label("Your student ID")
    for number, identifier in enumerate(["1000", " s0001 ", "LOGIN2"]):
        field.fill(identifier)
        with tab.page.expect_download() as event:
            field.press("Enter")
        own = tmp_path / "handouts/students" / get_label(number) / event.value.suggested_filename
        assert event.value.path().read_bytes() == own.read_bytes()
    field.fill("<b>1003")
    field.press("Enter")
    tab.page.get_by_text('No notebook was found for "<b>1003"').wait_for()
    assert tab.external_requests + tab.errors == []


def test_variant_passes_its_checks_in_jupyterlite(server, new_tab, tmp_path):
    assert hand_out(tmp_path, format_canvas_roster([0])) == 0
    handout = read_own_handout(tmp_path, get_label(0))
    solutions = create_variant_key(tmp_path, handout, "1000").solutions
    write_files(tmp_path, {"mine.ipynb": fill_answers(handout, solutions)})
    tab = new_tab()
    tab.page.set_default_timeout(TIMEOUT_MS)
    tab.page.goto(f"{server.url}lite/tree/index.html")
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_role("button", name="Upload").click()
    chooser.value.set_files(tmp_path / "mine.ipynb")
    with tab.context.expect_page() as new_page:
        tab.page.locator(".jp-DirListing-item", has_text="mine").dblclick()
    notebook = LiteNotebook(new_page.value)
    assert "Score on the visible checks: 12/12" in notebook.run_all()
    downloaded = notebook.download(tmp_path / "downloads").read_text(encoding="utf-8")
    assert handout.metadata.ldfcourse.variant in downloaded
