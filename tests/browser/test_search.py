"""The site's search, from file://."""

from urllib.parse import urlencode

import pytest

from support.browser import PHONE_VIEWPORT
from tests.browser import audit


@pytest.fixture
def tab(new_tab):
    tab = new_tab(reduced_motion="reduce")
    tab.page.set_default_timeout(120_000)
    yield tab
    assert (tab.errors, tab.external_requests) == ([], [])


@pytest.fixture
def search(site, tab):
    def get_result_links(query):
        tab.page.goto(f"{(site / 'search.html').as_uri()}?{urlencode({'q': query})}")
        tab.page.locator(".search-summary").wait_for()
        return tab.page.locator("ul.search li > a").evaluate_all("links => links.map(a => a.href)")

    return get_result_links


def get_target_in_view(page):
    """Return the text of the fragment's element, once it starts in the top half of the window."""
    page.wait_for_load_state()
    page.evaluate("window.MathJax?.startup?.promise")
    page.wait_for_function(
        """() => { const top = document.querySelector(":target").getBoundingClientRect().top;
            return top >= 0 && top < innerHeight / 2; }"""
    )
    assert page.locator(":target").is_visible()
    return page.locator(":target").inner_text()


def test_first_result_for_mercer_lands_on_the_theorem(site, tab):
    tab.page.goto((site / "book/get_started.html").as_uri())
    tab.page.locator("button.search-button__button:visible").first.click()
    tab.page.keyboard.type("Mercer\n")
    tab.page.locator("ul.search li > a").first.click()
    tab.page.wait_for_url("**/07_kernels.html#*")
    assert "Mercer" in get_target_in_view(tab.page).splitlines()[0]
    assert 0 < tab.page.locator("#thm-kernels-mercer").bounding_box()["y"] < 600


def test_result_in_a_collapsed_box_opens_it(search, tab):
    search("Cauchy-Schwarz")
    results = tab.page.locator("ul.search li > a[href*='#passage-']")
    results.filter(has_text="Proof").first.click()
    tab.page.wait_for_url("**#passage-*")
    assert "Cauchy" in get_target_in_view(tab.page)


@pytest.mark.parametrize(
    "spellings",
    [
        ("pseudoinverse", "pseudo-inverse", "pseudo inverse"),
        ("overfitting", "over-fitting"),
        ("regularisation", "regularization"),
        ("neighbour", "neighbor"),
        ("centred", "centered"),
        ("Schölkopf", "scholkopf"),
    ],
)
def test_each_spelling_finds_the_best_results_of_the_first(search, spellings):
    expected, *others = map(search, spellings)
    assert expected
    for links in others:
        assert set(expected[:3]) <= set(links[:10])


def test_results_are_distinct_and_have_accessible_typeset_excerpts(search, tab):
    links = search("support vector")
    assert len(set(links)) == len(links) > 20
    tab.page.evaluate("MathJax.startup.promise")
    assert "support" in tab.page.locator("ul.search li > p mark").first.inner_text().lower()
    assert tab.page.locator("ul.search mjx-container").count()
    assert audit.find_raw_markup(tab.page, "ul.search") == []
    tab.page.set_viewport_size(PHONE_VIEWPORT)
    assert audit.find_horizontal_overflow(tab.page) == []
    tab.page.add_style_tag(content="* { transition: none !important }")
    for theme in ("light", "dark"):
        tab.page.evaluate("theme => (document.documentElement.dataset.theme = theme)", theme)
        assert audit.find_accessibility_violations(tab.page, "#search-results", None) == []


@pytest.mark.parametrize(
    ("query", "title"),
    [("SVMCV", "SVMCV"), ("theorem 2.1", "Theorem 2.1:"), ("what is a slack variable?", "slack")],
)
def test_first_result_has_the_expected_title(search, tab, query, title):
    search(query)
    assert title.lower() in tab.page.locator("ul.search li > a").first.inner_text().lower()


@pytest.mark.parametrize("query", ["zzzzqq", "<img src=x onerror=alert(1)>", "(*", "__proto__ zzq"])
def test_query_with_no_match_says_so(search, tab, query):
    assert search(query) == []
    assert "No passage" in tab.page.locator(".search-summary").inner_text()
