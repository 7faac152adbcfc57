"""Bytes and seconds from a first visitor's click to the first passing check.

Run ``python -m benchmarks.browser`` after ``ldfcourse build --browser``. Each measurement uses a
new browser profile, so nothing is cached. It fails if a median exceeds its limit.
"""

import argparse
import gzip
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from ldfcourse.grading.practice import PASSED_MESSAGE
from ldfcourse.publish.practice import read_practice
from support.browser import SITE_DIRECTORY, OfflineTab, launch_chromium
from support.classroom import KEY, ROOT
from support.lite import LiteNotebook, PracticeBox, SiteServer, open_assignment_page, serve_site


def time_exercise(page: Any, server: SiteServer) -> float:
    """Return the seconds from a click on Run to the verdict."""
    page.goto(f"{server.url}book/chapters/01_hyperplanes.html")
    box = PracticeBox(page)
    box.set_code(f"import numpy as np\n{read_practice(ROOT, 'geometric-margin').solution}")
    server.sent_paths.clear()
    start = time.perf_counter()
    box.click_button("Run")
    if (verdict := box.wait_for_verdict()) != PASSED_MESSAGE:
        raise RuntimeError(f"The solution did not pass: {verdict}")
    return time.perf_counter() - start


def time_assignment(page: Any, server: SiteServer) -> float:
    """Return the seconds from a click on "Open in the browser" to the first passing check."""
    link = open_assignment_page(page, server, KEY.assignment.name)
    server.sent_paths.clear()
    start = time.perf_counter()
    link.click()
    notebook = LiteNotebook(page)
    notebook.fill_answers(KEY.assignment, KEY.solutions)
    notebook.start_run_all()
    notebook.wait_for_output("✓")
    return time.perf_counter() - start


#: Each route's function, and its limits in uncompressed megabytes and in seconds.
ROUTES = {"exercise": (time_exercise, 20, 15), "assignment": (time_assignment, float("inf"), 30)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.browser", description=__doc__)
    parser.add_argument("--repeat", type=int, default=3, help="measurements for each median")
    parser.add_argument("--mbit", type=float, help="limit the bandwidth to this many Mbit/s")
    args = parser.parse_args()
    if not (SITE_DIRECTORY / "lite").is_dir():
        parser.error(f"{SITE_DIRECTORY} has no lite directory. Run `ldfcourse build --browser`.")

    print("| First passing check | MB | MB if gzipped | Seconds | Within limits |")
    print("|---|--:|--:|--:|---|")
    exit_status = 0
    bytes_per_second = args.mbit and args.mbit * 1e6 / 8
    with launch_chromium() as browser, serve_site(SITE_DIRECTORY, bytes_per_second) as server:
        for name, (time_route, max_megabytes, max_seconds) in ROUTES.items():
            times = []
            for _ in range(args.repeat):
                tab = OfflineTab(browser)
                times.append(time_route(tab.page, server))
                tab.context.close()
            contents = [Path(path).read_bytes() for path in server.sent_paths]
            megabytes, seconds = sum(map(len, contents)) / 1e6, statistics.median(times)
            gzipped = sum(len(gzip.compress(content, 6)) for content in contents) / 1e6
            is_within_limits = megabytes <= max_megabytes and seconds <= max_seconds
            exit_status |= not is_within_limits
            verdict = "yes" if is_within_limits else "no"
            print(f"| {name} | {megabytes:.1f} | {gzipped:.1f} | {seconds:.1f} | {verdict} |")
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
