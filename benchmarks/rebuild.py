"""Time ``ldfcourse build`` after an edit to one page. Arguments are passed to that command."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import time_call

ROOT = Path(__file__).parents[1]
GOAL_SECONDS = 20
EDITED_PAGES = ["book/chapters/02_perceptron.md", "book/chapters/09_losses.md", "book/glossary.md"]


def time_build(root: Path) -> float:
    command = [sys.executable, "-m", "ldfcourse", "build", *sys.argv[1:]]
    return time_call(lambda: subprocess.run(command, cwd=root, check=True, stdout=sys.stderr))[0]


def main() -> None:
    with TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.copytree(ROOT / "book", root / "book")
        for name in ("_config.yml", "_toc.yml"):
            shutil.copy(ROOT / name, root)
        print(f"| Edit | Seconds (goal: {GOAL_SECONDS} for a rebuild) |\n|---|---|")
        print(f"| First build | {time_build(root):.1f} |", flush=True)
        for name in EDITED_PAGES:
            with (root / name).open("a", encoding="utf-8") as page:
                page.write("\nA new paragraph.\n")
            print(f"| {name} | {time_build(root):.1f} |", flush=True)


if __name__ == "__main__":
    main()
