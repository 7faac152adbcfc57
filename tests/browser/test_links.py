"""Every link, asset and anchor of the built site."""

from html.parser import HTMLParser
from posixpath import dirname, join, normpath
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from support.browser import list_site_pages


class PageLinks(HTMLParser):
    """The URLs that a page refers to, and the anchors that it defines."""

    def __init__(self, path):
        super().__init__()
        self.urls, self.anchors = set(), {""}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name in ("href", "src", "action") and value and tag != "use":
                self.urls.add(value)
            elif name == "id":
                self.anchors.add(value)


def find_broken_links(site, names):
    pages = {name: PageLinks(site / name) for name in names}
    for name, page in pages.items():
        for url in sorted(page.urls):
            parts = urlsplit(url)
            if parts.scheme:  # another server, which a test must not depend on
                is_valid = parts.scheme == "data" or (parts.scheme == "https" and parts.hostname)
            else:
                target = normpath(join(dirname(name), unquote(parts.path))) if parts.path else name
                anchor = unquote(parts.fragment).removeprefix("/")  # reveal.js writes #/id
                is_valid = not target.startswith(("/", "..")) and (site / target).is_file()
                is_valid = is_valid and (target not in pages or anchor in pages[target].anchors)
            if not is_valid:
                yield f"{name}: {url}"


def test_every_link_has_its_file_and_anchor(site):
    assert list(find_broken_links(site, list_site_pages())) == []


@pytest.mark.parametrize("url", ["absent.html", "#absent", "page.html#absent", "/page.html"])
def test_broken_link_is_reported(tmp_path, url):
    (tmp_path / "page.html").write_text(f'<a id="a" href="#a"></a><a href="{url}"></a>')
    assert list(find_broken_links(tmp_path, ["page.html"])) == [f"page.html: {url}"]


def test_glossary_entries_link_to_sections_not_chapters(site):
    glossary = BeautifulSoup((site / "book/glossary.html").read_bytes(), "html.parser")
    entries = glossary.select("dl.glossary > dd")
    assert len(entries) > 100
    for entry in entries:
        anchors = [urlsplit(link["href"]).fragment for link in entry.select("a.reference")]
        assert any(anchor and not anchor.startswith("ch-") for anchor in anchors), entry.get_text()


def test_each_chapter_page_links_to_its_notebook_assignment_slides_and_pdf(site):
    expected = {"Download the notebook", "Assignment"}
    expected |= {"Slides"} if (site / "slides").exists() else set()
    expected |= {"The book as a PDF"} if (site / "ldfcourse.pdf").exists() else set()
    for path in site.glob("book/chapters/*.html"):
        bar = path.read_text(encoding="utf-8").partition('class="ldf-downloads">')[2]
        links = BeautifulSoup(bar.partition("</p>")[0], "html.parser").select("a")
        assert expected <= {link.get_text() for link in links}, path.name
