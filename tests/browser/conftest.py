import os
from importlib.util import find_spec

import pytest

from support.browser import (
    CHROMIUM_PATH,
    SITE_DIRECTORY,
    OfflineTab,
    launch_chromium,
    start_jupyterlab,
)
from support.lite import serve_site


def require(condition, reason):
    """Skip unless ``condition`` holds, or fail if LDFCOURSE_REQUIRE_BROWSER is set."""
    if not condition:
        (pytest.fail if os.environ.get("LDFCOURSE_REQUIRE_BROWSER") else pytest.skip)(reason)


# Playwright keeps an event loop running, which breaks later tests that start kernels.
@pytest.fixture(scope="package")
def browser():
    require(find_spec("playwright"), "Playwright is not installed.")
    require(CHROMIUM_PATH, "There is no chromium on PATH.")
    with launch_chromium() as instance:
        yield instance


@pytest.fixture
def new_tab(browser):
    tabs = []

    def create_tab(**options):
        tabs.append(OfflineTab(browser, **options))
        return tabs[-1]

    yield create_tab
    for tab in tabs:
        tab.context.close()


@pytest.fixture(scope="session")
def site():
    require(
        (SITE_DIRECTORY / "index.html").exists(),
        f"There is no site in {SITE_DIRECTORY}; run `ldfcourse build`.",
    )
    return SITE_DIRECTORY


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    require(find_spec("jupyterlab"), "JupyterLab is not installed.")
    with start_jupyterlab(tmp_path_factory.mktemp("lab")) as instance:
        yield instance


@pytest.fixture
def server(site):
    """The site on a loopback port of its own, so that the browser has nothing stored for it."""
    require((site / "lite").is_dir(), f"{site} was built without --browser.")
    with serve_site(site) as instance:
        yield instance
