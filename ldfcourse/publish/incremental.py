"""Give Sphinx each page's text, and decide what a rebuild reads, writes and deletes."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from ldfcourse.grading.model.assignment import read_assignment
from ldfcourse.publish.cache import compute_digest, compute_package_digest, get_installed_versions
from ldfcourse.publish.outline import Outline, Page
from ldfcourse.publish.practice import expand_practice

#: What a build derives from the pages, relative to its output directory.
DERIVED_PATHS = (
    ".doctrees",
    "jupyter_execute",
    "html/book",
    "html/_images",
    "html/_downloads",
    "html/downloads",
    "html/lite",
    "html/slides",
    "html/ldfcourse.pdf",
    "html/searchindex.js",
    "latex",
)


def remove_outdated_output(outline: Outline, output_directory: Path) -> None:
    """Delete an earlier build that had other pages, since Sphinx deletes no withdrawn page."""
    manifest_path, manifest = output_directory / ".pages", "\n".join(outline.pages)
    if manifest_path.exists():
        is_outdated = manifest_path.read_text(encoding="utf-8") != manifest
    else:
        is_outdated = (output_directory / "html" / ".buildinfo").exists()
    for path in [output_directory / name for name in DERIVED_PATHS if is_outdated]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    output_directory.mkdir(parents=True, exist_ok=True)
    manifest_path.write_text(manifest, encoding="utf-8")


def compute_software_digest() -> str:
    """Return a digest whose change makes Sphinx read every page, with cached outputs if valid."""
    return compute_digest([compute_package_digest(), get_installed_versions()])


def _get_source(app: Sphinx, docname: str) -> str:
    page = app.ldf_outline.pages[docname]  # type: ignore[attr-defined]
    if page.matches_prefixes(app.config.ldf_only) or page.path.stem == "bibliography":
        has_placeholders = page.is_assignment and "<<" in page.text
        return read_assignment(page.path).fill_text() if has_placeholders else page.text
    return f"# {page.title}\n\nThis page was left out of the build.\n"


def replace_source(app: Sphinx, docname: str, source: list[str]) -> None:
    """Use the page as the course presents it, or only its title if it is not selected."""
    source[0] = _get_source(app, docname)


def find_pages_to_read(app: Sphinx, env: BuildEnvironment, *_: set[str]) -> list[str]:
    """Compare contents: a page's text can change while its file's time does not."""
    outline: Outline = app.ldf_outline  # type: ignore[attr-defined]
    digests = {
        name: compute_digest(
            [
                expand_practice(_get_source(app, name), outline.root, as_cells=True),
                outline.course.site_url,  # the Get started page prints it
            ]
        )
        for name in env.found_docs
    }
    previous_digests = getattr(env, "ldf_source_digests", {})
    env.ldf_source_digests = digests  # type: ignore[attr-defined]
    return _find_changed_names(previous_digests, digests)


def find_pages_to_write(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Return the pages that print a number, title or link that an edit elsewhere has changed."""
    if app.builder.format != "html":
        return []
    outline: Outline = app.ldf_outline  # type: ignore[attr-defined]
    bibliographies = [name for name in outline.pages if name.endswith("/bibliography")]
    shared_digest = compute_digest(
        [
            [app.config.ldf_digest, app.config.ldf_only, replace(outline.course, schedule=())],
            [outline.contents, [page.title for page in outline.pages.values()]],
            [sorted(env.domaindata[name]["objects"].items()) for name in ("std", "py")],
            [path.read_bytes() for path in outline.bibliography_files],
            [outline.pages[name].text for name in bibliographies],
            sorted(outline.root.glob("book/lectures/*.md")),
        ]
    )
    digests = {
        name: compute_digest([shared_digest, _describe_page(outline, page)])
        for name, page in outline.pages.items()
    }
    path = Path(app.doctreedir, "written.json")
    previous_digests = json.loads(path.read_bytes()) if path.exists() else {}
    path.unlink(missing_ok=True)  # if this build is killed, the next one writes every page

    def save_digests(app: Sphinx, error: Exception | None) -> None:
        if error is None:
            path.write_text(json.dumps(digests), encoding="utf-8")

    app.connect("build-finished", save_digests)
    # A bibliography lists the works that any page cites.
    return [*_find_changed_names(previous_digests, digests), *bibliographies]


def _describe_page(outline: Outline, page: Page) -> object:
    """Return a page's text and numbers, and those of every label that it names."""
    myst = expand_practice(page.text, outline.root, as_cells=True)
    words = {text.strip().lower() for text in re.split(r"[`<>\n]", myst)}
    return [
        [myst, page.heading_numbers, page.box_names],
        [target for label, target in outline.targets.items() if label.lower() in words],
        [
            (number, outline.equation_pages[label])
            for label, number in outline.equation_numbers.items()
            if label in myst
        ],
    ]


def _find_changed_names(previous_digests: dict[str, str], digests: dict[str, str]) -> list[str]:
    return [name for name, digest in digests.items() if previous_digests.get(name) != digest]
