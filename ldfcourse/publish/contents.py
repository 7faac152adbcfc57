"""Read ``_toc.yml``, which decides what is published: a page is released once it is listed there.

The build hook of the wheel runs this file, so it imports nothing from the package.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

ASSIGNMENTS_DIRECTORY = "book/assignments"
#: Published sources that are not pages, and that no page names by their path.
SUPPORT_FILE_PATTERNS = (
    "book/_static/**/*.css",
    "book/_static/**/*.js",
    "book/_static/**/*.svg",
    "book/references/*.bib",
)


def read_contents(root: Path) -> dict[str, Any]:
    """Return the table of contents, with each ``glob`` entry replaced by ``file`` entries."""
    path = root / "_toc.yml"
    text = path.read_text(encoding="utf-8-sig")

    def create_error(value: str, message: str) -> ValueError:
        line = text.partition(value)[0].count("\n") + 1
        return ValueError(f"{path}:{line}: {message}")

    def expand_entries(entries: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for entry in entries:
            if "sections" in entry:
                entry["sections"] = list(expand_entries(entry["sections"]))
            if "file" in entry:
                name = entry["file"].removesuffix(".md")
                if not (root / f"{name}.md").is_file():
                    raise create_error(name, f"{name}.md does not exist.")
                yield {**entry, "file": name}
                continue
            for match in sorted(root.glob(entry["glob"] + ".md")):
                if match.parent == root / ASSIGNMENTS_DIRECTORY:
                    raise create_error(
                        entry["glob"],
                        "a glob would publish every new assignment. List each released "
                        f"assignment, as in '- file: {ASSIGNMENTS_DIRECTORY}/{match.stem}'.",
                    )
                yield {"file": match.relative_to(root).with_suffix("").as_posix()}

    try:
        contents = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from error
    for part in contents["parts"]:
        part["chapters"] = list(expand_entries(part["chapters"] or []))
    return contents


def list_page_names(entry: dict[str, Any]) -> list[str]:
    """Return the page of an entry of the table of contents, and the pages under it."""
    sections = entry.get("sections", [])
    return [entry["file"], *(name for section in sections for name in list_page_names(section))]


def list_published_files(root: Path) -> list[Path]:
    """Return the files in ``book/`` that the released pages need, and no other."""
    contents = read_contents(root)
    entries = [entry for part in contents["parts"] for entry in part["chapters"]]
    names = [contents["root"], *(name for entry in entries for name in list_page_names(entry))]
    pages = {root / f"{name}.md" for name in names}
    published = {path for pattern in SUPPORT_FILE_PATTERNS for path in root.glob(pattern)}
    for page in pages:
        published.update(_find_page_dependencies(root, page))
    return sorted(pages | published)


def _find_page_dependencies(root: Path, page: Path) -> Iterator[Path]:
    """Yield a page's lectures, in-page exercises, images and declared data files."""
    text = page.read_text(encoding="utf-8-sig")
    for path in root.glob("book/lectures/*.md"):
        if page.stem in (path.stem, re.sub(r"_\d+$", "", path.stem)) and (
            page.parent != root / ASSIGNMENTS_DIRECTORY
        ):
            yield path
    names = re.findall(r"\{include-practice\} *(\S+)", text)
    paths = [root / "book" / "practice" / f"{name}.md" for name in names]
    names = re.findall(
        r"(?:!\[[^]]*\]\(|\{(?:image|figure|include|literalinclude)\} +)([^\s)]+)", text
    )
    if front_matter := re.match(r"---\n(.*?)\n---", text, re.DOTALL):
        names += (yaml.safe_load(front_matter[1]).get("ldfcourse") or {}).get("files", [])
    paths += [root / name[1:] if name.startswith("/") else page.parent / name for name in names]
    for path in paths:
        if path.is_file() and path.resolve().is_relative_to(root.resolve() / "book"):
            yield root / path.resolve().relative_to(root.resolve())
