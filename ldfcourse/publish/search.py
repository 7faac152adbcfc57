"""Index the site by passage, for ``search.js``.

Sphinx indexes whole pages, and fetches a page for its excerpt, which fails from ``file://``.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from ldfcourse.publish.boxes import box, box_title
from ldfcourse.publish.outline import API_PAGE_PREFIX, Page

INDEX_FILENAME = "search-index.js"
#: Factors of a result's score. A statement ranks above the passages that only use it.
WEIGHT_BY_KIND = {
    **dict.fromkeys(("definition", "theorem", "algorithm"), 1.3),
    **dict.fromkeys(
        ("exercise", "practice", "question", "proof", "hint", "solution", "objectives"), 0.6
    ),
}
SECONDARY_PAGE_WEIGHT = 0.7  # assignments and the API reference
_PASSAGE_TYPES = (nodes.paragraph, nodes.row, nodes.literal_block)


@dataclass
class Topic:
    """A section, box, glossary entry or API object. A search lists each at most once."""

    url: str
    page_title: str
    title: str
    anchor: str
    weight: float
    #: The anchor and the text of each paragraph, table row and block of code.
    passages: list[tuple[str, str]] = field(default_factory=list)


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", disable_sphinx_index)
    app.connect("doctree-resolved", collect_topics)
    app.connect("html-page-context", add_search_scripts)


def collect_topics(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Give each passage an anchor, and save the topics: a rebuild may not write this page."""
    page = app.ldf_outline.pages.get(docname)  # type: ignore[attr-defined]
    if app.builder.format == "html" and page and page.matches_prefixes(app.config.ldf_only):
        topics = [asdict(topic) for topic in _TopicCollector(page).collect(doctree)]
        _get_topics_path(app, docname).write_text(json.dumps(topics), encoding="utf-8")


def _get_topics_path(app: Sphinx, docname: str) -> Path:
    return Path(app.doctreedir, f"{docname}.topics.json")


def add_search_scripts(app: Sphinx, page: str, *_: Any) -> None:
    """Write the index, and load it on the search page only, which Sphinx writes last."""
    if page != "search":
        return
    topics = [
        topic
        for name, source in sorted(app.ldf_outline.pages.items())  # type: ignore[attr-defined]
        if source.matches_prefixes(app.config.ldf_only)
        for topic in json.loads(_get_topics_path(app, name).read_bytes())
    ]
    path = Path(app.outdir, "_static", INDEX_FILENAME)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"const SEARCH_TOPICS = {json.dumps(topics)};\n", encoding="utf-8")
    for name in (INDEX_FILENAME, "search.js", app.config.mathjax_path):
        app.add_js_file(name, loading_method="defer")


def disable_sphinx_index(app: Sphinx) -> None:
    """Nothing reads Sphinx's index, but the theme loads its file on every page."""
    if app.builder.format == "html":
        for method in ("load_indexer", "index_page", "dump_search_index"):
            setattr(app.builder, method, lambda *_: None)
        Path(app.outdir, "searchindex.js").write_text("Search.setIndex({})", encoding="utf-8")


class _TopicCollector:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.topics: list[Topic] = []
        self.anchor_count = 0
        is_secondary = page.is_assignment or page.name.startswith(API_PAGE_PREFIX)
        self.page_weight = SECONDARY_PAGE_WEIGHT if is_secondary else 1

    def collect(self, doctree: nodes.document) -> list[Topic]:
        for section in doctree.children:
            if isinstance(section, nodes.section):
                self._visit(section, self._add_topic(section, section[0]))
        return self.topics

    def _visit(self, parent: nodes.Element, topic: Topic) -> None:
        for node in parent.children:
            if not isinstance(node, nodes.Element) or _is_excluded(node):
                continue
            if isinstance(node, _PASSAGE_TYPES):
                if text := _extract_text(node):
                    topic.passages.append((self._ensure_anchor(node), text))
            elif isinstance(node, nodes.section | box):
                self._visit(node, self._add_topic(node, node[0]))
            elif isinstance(node, addnodes.desc | nodes.definition_list_item) and node[0]["ids"]:
                self._visit(node, self._add_topic(node[0], node[0]))
            else:
                self._visit(node, topic)

    def _add_topic(self, node: nodes.Element, title: nodes.Element) -> Topic:
        is_api_object = isinstance(node, addnodes.desc_signature)
        number = self.page.heading_numbers[0] if self.page.heading_numbers else ""
        self.topics.append(
            Topic(
                url=f"{self.page.name}.html",
                page_title=f"{number} {self.page.title}".strip(),
                title=node.get("fullname", "") if is_api_object else _extract_text(title),
                anchor=self._ensure_anchor(node),
                weight=self.page_weight * WEIGHT_BY_KIND.get(node.get("kind"), 1),
            )
        )
        return self.topics[-1]

    def _ensure_anchor(self, node: nodes.Element) -> str:
        if not node["ids"]:
            self.anchor_count += 1
            node["ids"].append(f"passage-{self.anchor_count}")
        return node["ids"][0]


def _is_excluded(node: nodes.Element) -> bool:
    """Exclude a quiz's choices, of which most are false statements, outputs and collapsed code."""
    excluded_classes = {"toctree-wrapper", "cell_output", "tag_hide-input", "tag_hide-cell"}
    return node.get("kind") == "choice" or not excluded_classes.isdisjoint(node["classes"])


def _extract_text(node: nodes.Node) -> str:
    r"""Return the text on one line, with each formula as ``\(TeX\)``."""

    def extract(node: nodes.Node) -> str:
        if isinstance(node, nodes.math):
            return rf"\({node.astext()}\)"
        if isinstance(node, nodes.Text):
            return node.astext()
        if isinstance(node, nodes.raw | nodes.Invisible):
            return ""
        separator = ": " if isinstance(node, box_title) else " " * isinstance(node, nodes.row)
        return separator.join(map(extract, node.children))

    return " ".join(extract(node).split())
