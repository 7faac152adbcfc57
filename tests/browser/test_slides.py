"""The decks of the built site, opened from file:// with no network."""

import subprocess

import pytest

from support.browser import SITE_DIRECTORY, list_site_pages
from tests.browser import audit

PROJECTOR_VIEWPORT = {"width": 1280, "height": 720}
DECKS = [
    name
    for name in list_site_pages()
    if name.startswith("slides/") and b'class="reveal"' in (SITE_DIRECTORY / name).read_bytes()
]
# This lecture has every kind of control.
one_deck = pytest.mark.parametrize("name", [name for name in DECKS if "perceptron" in name])

# Each control is set to both of its ends, since the readout's length changes with it.
FIND_FIT_FAULTS = """() => Reveal.getSlides().flatMap((slide, index) => {
  Reveal.slide(index, 0, 99);
  const body = slide.querySelector(".slide-body"), faults = new Set();
  const measure = () => {
    const excess = body.scrollHeight - body.clientHeight;
    if (excess > 0) faults.add(`${excess} px too tall`);
    for (const part of [body, ...body.querySelectorAll(".slide-text, .ldf-box, div.math, pre")]) {
      if (part.scrollWidth > part.clientWidth + 1) faults.add("too wide");
    }
    const heights = [...body.querySelectorAll(".ldf-panels > svg")].map((svg) =>
      svg.getScreenCTM().a * svg.viewBox.baseVal.width / svg.style.getPropertyValue("--ldf-width"));
    if (heights.some((scale) => scale < 1.15)) faults.add("the figure is too small to read");
  };
  measure();
  for (const field of body.querySelectorAll("input[type=range], select")) {
    const key = field.type === "range" ? "value" : "selectedIndex";
    for (const value of [0, field.max ?? field.length - 1, field[key]]) {
      field[key] = value;
      field.dispatchEvent(new Event("input", { bubbles: true }));
      measure();
    }
  }
  if (slide.querySelector("h2")?.offsetHeight > 90) faults.add("the title has over two lines");
  return [...faults].map((fault) => `slide ${index + 1}: ${fault}`);
})"""


def open_deck(new_tab, site, name, query=""):
    tab = new_tab(viewport=PROJECTOR_VIEWPORT)
    tab.page.goto((site / name).as_uri() + query, timeout=120_000)
    tab.page.wait_for_function("window.Reveal?.isReady?.()", timeout=120_000)
    return tab


def get_position(page):
    """Return the slide's index and the number of its steps that are visible."""
    return tuple(page.evaluate("[Reveal.getIndices().h, (Reveal.getIndices().f ?? -1) + 1]"))


def show_slide_with(page, selector):
    """Go to the first slide that has `selector` and a step to reveal, and return that element."""
    index = page.evaluate(
        """(selector) => Reveal.getSlides().findIndex((slide) =>
            slide.querySelector(selector) && slide.querySelector(".fragment")
            && !slide.querySelector(".fragment.slide-figure"))""",
        selector,
    )
    page.evaluate("index => Reveal.slide(index, 0, -1)", index)
    return page.locator(f"section.present {selector}").first


@pytest.mark.parametrize("name", DECKS)
def test_deck_passes_audit(site, new_tab, name):
    tab = open_deck(new_tab, site, name)
    page = tab.page
    violations = [
        *page.evaluate(FIND_FIT_FAULTS),
        *audit.find_ineffective_controls(page),
        *audit.find_raw_markup(page, ".slides"),
    ]
    # axe-core skips hidden elements, so all slides are shown, one under another.
    page.add_style_tag(
        content="""html, body, .reveal, .slides, section, .fragment { all: revert !important }
        body { background: var(--paper) !important } section { display: block !important }
        .slide { color: var(--ink); font-size: 28px }"""
    )
    page.evaluate("Reveal.getSlides().forEach((slide) => slide.removeAttribute('aria-hidden'))")
    for theme, rules in audit.AXE_RULES_BY_THEME.items():
        page.evaluate("theme => (document.documentElement.dataset.theme = theme)", theme)
        violations += audit.find_accessibility_violations(page, ".slide", rules)
    violations += tab.external_requests + tab.errors
    assert not violations, "\n".join(violations)


@one_deck
@pytest.mark.parametrize("selector", ["input[type=range]", ".ldf-buttons button"])
def test_clicker_keys_work_after_a_control_is_clicked_or_focused(site, new_tab, name, selector):
    page = open_deck(new_tab, site, name).page
    for forward, back in [
        ("ArrowRight", "ArrowLeft"),
        ("ArrowDown", "ArrowUp"),
        ("PageDown", "PageUp"),
        ("Space", "ArrowLeft"),
    ]:
        control = show_slide_with(page, selector)
        index, _ = get_position(page)
        control.click()
        picture = page.locator("section.present .ldf-panels").inner_html()
        page.keyboard.press(forward)
        assert get_position(page) == (index, 1)
        control.focus()
        page.keyboard.press(back)
        assert get_position(page) == (index, 0)
        assert page.locator("section.present .ldf-panels").inner_html() == picture


@one_deck
def test_plus_and_minus_move_a_slider_and_escape_opens_the_overview(site, new_tab, name):
    page = open_deck(new_tab, site, name).page
    slider = show_slide_with(page, "input[type=range]")
    slider.fill("0")
    for key, expected in [("+", "1"), ("+", "2"), ("-", "1")]:
        slider.press(key)
        assert slider.input_value() == expected
    slider.press("Escape")
    assert page.evaluate("Reveal.isOverview()")


@one_deck
def test_the_answer_of_a_question_appears_on_the_next_click(site, new_tab, name):
    page = open_deck(new_tab, site, name).page
    answer = show_slide_with(page, ".answer")
    assert not answer.is_visible()
    page.keyboard.press("PageDown")
    assert answer.is_visible()


@one_deck
def test_presenter_view_shows_the_notes_and_moves_the_projected_explorer(site, new_tab, name):
    tab = open_deck(new_tab, site, name)
    page = tab.page
    slider = show_slide_with(page, "input[type=range]")
    slider.fill("0")
    with page.expect_popup() as popup:
        page.keyboard.press("s")
    presenter = popup.value
    notes = presenter.locator(".speaker-controls-notes .value")
    notes.get_by_text("min, from minute").wait_for(timeout=120_000)
    assert notes.text_content().split() == (
        page.locator("section.present .notes").text_content().split()
    )
    assert not page.locator("section.present .notes").is_visible()

    copy = presenter.frame_locator("#current-slide iframe")
    copy.locator("section.present input[type=range]").first.fill("1")
    page.wait_for_function("slider => slider.value === '1'", arg=slider.element_handle())
    presenter.keyboard.press("PageDown")
    page.wait_for_function("Reveal.getIndices().f === 0")
    assert tab.external_requests == []


@one_deck
def test_handout_has_one_page_for_each_slide(site, new_tab, name, tmp_path):
    page = open_deck(new_tab, site, name, "?print-pdf").page
    page.locator(".pdf-page").last.wait_for()
    page.pdf(path=tmp_path / "handout.pdf", prefer_css_page_size=True)
    text = subprocess.check_output(["pdftotext", tmp_path / "handout.pdf", "-"], encoding="utf-8")
    assert text.count("\f") == page.locator(".slide").count()
    assert "Answer:" in text
    assert "from minute" not in text


def test_the_address_of_each_chapters_slides_leads_to_its_lectures(site):
    if not DECKS:
        pytest.skip("the site was built without --slides")
    for chapter in site.glob("book/chapters/[0-9][0-9]_*.html"):
        decks = [name for name in DECKS if name.startswith(f"slides/{chapter.stem}")]
        page = (site / "slides" / chapter.name).read_text(encoding="utf-8")
        assert decks == [f"slides/{chapter.name}"] or (
            decks and all(f'href="{name.removeprefix("slides/")}"' in page for name in decks)
        )
