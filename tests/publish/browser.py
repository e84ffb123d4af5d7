"""The explorer in a real Chromium, from file://. Any request or console message fails a test."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.runtimes import missing

PHONE = {"width": 390, "height": 780}
DESK = {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def browser():
    # For one module only: Playwright keeps an event loop running, which other tests would meet.
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """`visit(path, "#case=a", tab="sums", viewport=PHONE)` is the open page."""
    pages, faults = [], []

    def visit(path, fragment="", tab=None, **options):
        address = Path(path).resolve().as_uri()
        page = browser.new_page(offline=True, **{"viewport": DESK} | options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        page.goto(address + fragment)
        pages.append(page)
        if tab:
            open_tab(page, tab)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


def open_tab(page, name):
    page.locator("#suites").get_by_role("link", name=name).first.click()


def listed(page):
    """The ids in the grid."""
    return page.locator(".grid tbody th a")


def open_case(page, case):
    listed(page).get_by_text(case, exact=True).click()


def pick(page, name, label):
    page.get_by_role("combobox", name=name, exact=True).select_option(label=label)


def cells(locator):
    """The text of each cell of a table's body, with its blanks collapsed."""
    rows = locator.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )
    return [[" ".join(cell.split()) for cell in row] for row in rows]
