"""Search built files for text, also inside archives and PDFs.

``python artefacts.py TEXT PATH...`` lists the matches, and exits with 1 if there are any.
"""

import gzip
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile


def find_text(text, *paths):
    """Return the files under `paths` whose name or content contains `text`, in any case."""
    files = [file for path in paths for file in [path, *path.rglob("*")] if file.is_file()]
    if not files:
        raise FileNotFoundError(f"There is no file to search in {paths}.")
    return [
        name
        for file in files
        for name, content in _iterate_contents(str(file), file.read_bytes())
        if text.lower().encode() in (Path(name).name.encode() + content).lower()
    ]


def _iterate_contents(name, content):
    yield name, content
    if content.startswith(b"PK\x03\x04"):
        with ZipFile(BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from _iterate_contents(f"{name}/{member}", archive.read(member))
    elif content.startswith(b"\x1f\x8b"):  # a tar archive stores its members uncompressed
        yield from _iterate_contents(name, gzip.decompress(content))
    elif content.startswith(b"%PDF"):
        yield name, subprocess.check_output(["pdftotext", "-", "-"], input=content)


if __name__ == "__main__":
    sys.exit("\n".join(find_text(sys.argv[1], *map(Path, sys.argv[2:]))) or 0)
