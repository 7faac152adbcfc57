"""Write the outline's numbers into a page: on its boxes, equations and references."""

from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform

from ldfcourse.publish.boxes import box
from ldfcourse.publish.markup import OPTIONAL_SUFFIX
from ldfcourse.publish.outline import API_PAGE_PREFIX, Outline


class ApplyNumbers(SphinxPostTransform):
    """Runs at writing time, so that a renumbered page need not be executed again."""

    default_priority = 3  # before references are resolved

    def run(self, **kwargs: Any) -> None:
        outline: Outline = self.app.ldf_outline  # type: ignore[attr-defined]
        self._name_boxes(outline)
        self._number_equations(outline)
        self._replace_skipped_references(outline)
        self._set_reference_texts(outline)
        if self.app.builder.format == "html":
            self._mark_optional_sections()

    def _name_boxes(self, outline: Outline) -> None:
        for node in self.document.findall(box):
            if "index" in node:
                name = outline.pages[node["page"]].box_names[node["index"]]
                node[0].insert(0, nodes.inline("", name, classes=["ldf-name"]))

    def _number_equations(self, outline: Outline) -> None:
        equations = self.env.domaindata["math"]["objects"]
        for label in equations.keys() & outline.equation_numbers.keys():
            equations[label] = (equations[label][0], outline.equation_numbers[label])
        for node in self.document.findall(nodes.math_block):
            if node.get("label") in outline.equation_numbers:
                node["number"] = outline.equation_numbers[node["label"]]

    def _replace_skipped_references(self, outline: Outline) -> None:
        for node in list(self.document.findall(addnodes.pending_xref)):
            link_text = node.astext() if node.get("refexplicit") else ""
            if text := outline.describe_skipped(node["reftype"], node["reftarget"], link_text):
                node.parent.replace(node, nodes.Text(text))

    def _set_reference_texts(self, outline: Outline) -> None:
        for node in self.document.findall(addnodes.pending_xref):
            target = outline.targets.get(node["reftarget"])
            if node["reftype"] == "ref" and target and target.is_numbered:
                if not node["refexplicit"]:
                    node[0][:] = [nodes.Text(target.text.replace(" ", "\N{NO-BREAK SPACE}"))]
                node["refexplicit"] = True
            elif node["reftarget"].startswith("ldfcourse.") and not node["refdoc"].startswith(
                API_PAGE_PREFIX
            ):
                node["refwarn"] = True  # by default, an unresolved Python name is no warning

    def _mark_optional_sections(self) -> None:
        for section in self.document.findall(nodes.section):
            title = section[0]
            if isinstance(title[-1], nodes.Text) and title[-1].endswith(OPTIONAL_SUFFIX):
                title[-1] = nodes.Text(title[-1].removesuffix(OPTIONAL_SUFFIX))
                title += nodes.inline("", "optional", classes=["ldf-optional"])


def restore_consecutive_numbers(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Undo `apply_chapter_numbers`, or Sphinx would find every later chapter renumbered."""
    env.toc_secnumbers = getattr(env, "ldf_consecutive_numbers", env.toc_secnumbers)
    return []


def apply_chapter_numbers(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Sphinx numbers the chapters consecutively. Keep the gaps of the skipped ones."""
    outline: Outline = app.ldf_outline  # type: ignore[attr-defined]
    env.ldf_consecutive_numbers = dict(env.toc_secnumbers)  # type: ignore[attr-defined]
    for name, numbers in env.toc_secnumbers.items():
        chapter = int(outline.pages[name].heading_numbers[0].partition(".")[0])
        env.toc_secnumbers[name] = {
            anchor: number and (chapter, *number[1:]) for anchor, number in numbers.items()
        }
        for node in [env.titles[name], *env.tocs[name].findall(nodes.reference)]:
            if node.get("secnumber"):
                node["secnumber"] = [chapter, *node["secnumber"][1:]]
    return []
