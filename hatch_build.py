"""Add the released part of ``book/`` to the wheel and the sdist."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ReleasedBookHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # the checkout's own book/ is used
            return
        root = Path(self.root)
        # Importing the package would need its dependencies.
        contents = runpy.run_path(str(root / "ldfcourse" / "publish" / "contents.py"))
        prefix = "ldfcourse/_book/" if self.target_name == "wheel" else ""
        for path in contents["list_published_files"](root):
            build_data["force_include"][str(path)] = prefix + path.relative_to(root).as_posix()
