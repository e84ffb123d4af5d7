"""The explorer in a real Chromium and a real Firefox, from file://.

Any console message or uncaught error fails a test. So does any request in Chromium: Firefox, which
is offline too, does not report one for a file. Playwright drives the system's own Firefox through
WebDriver BiDi, which cannot emulate a colour scheme: so Firefox's system is dark, Chromium's light.
"""

import os
import re
import shutil
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.runtimes import missing

PHONE = {"width": 360, "height": 740}
DESK = {"width": 1280, "height": 800}
PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True, scope="package")

_FIREFOX = {
    "layout.css.prefers-color-scheme.content-override": 0,
    # It asks nothing of any server.
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.region.network.url": "",
    "browser.region.update.enabled": False,
    "browser.topsites.contile.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.server": "",
    "toolkit.telemetry.unified": False,
    # What would only cost time.
    "accessibility.force_disabled": 1,
    "browser.chrome.site_icons": False,
    "browser.sessionhistory.max_total_viewers": 0,
    "browser.sessionstore.interval": 3_600_000,
    "dom.ipc.processPrelaunch.enabled": False,
    "javascript.options.asyncstack": False,
    "layout.frame_rate": 30,
    "places.history.enabled": False,
    "ui.caretBlinkTime": 0,
    "ui.prefersReducedMotion": 1,
    "widget.gtk.overlay-scrollbars.enabled": False,
}
_VISITS = count()  # in the address, so that a page is loaded again, and not only redrawn
_TRAVEL = """steps => new Promise((arrived) => {
  addEventListener("popstate", () => setTimeout(arrived), { once: true });
  history.go(steps);
})"""
# A control in a box that scrolls is within reach if that box is.
_MISFITS = """() => {
  const scrolls = (box) => /auto|scroll/.test(getComputedStyle(box).overflowX);
  const spills = (box) => box.scrollWidth > box.clientWidth + 1;
  const root = document.querySelector("dialog[open]") ?? document.body;
  const faults = [document.documentElement, ...root.querySelectorAll("#content, .card")]
    .filter(spills)
    .map((box) => `wider than its place: ${box.id || box.tagName}`);
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  for (const control of root.querySelectorAll("a[href], button, input, select, summary")) {
    if (!control.checkVisibility()) continue;
    let part = control;
    while (part.parentElement !== root && !scrolls(part.parentElement)) part = part.parentElement;
    const framed = part.parentElement !== root && part.parentElement.id !== "content";
    const { left, right, width } = (framed ? part.parentElement : control).getBoundingClientRect();
    if (left < -1 || right > innerWidth + 1) faults.push(`out of reach: ${control.outerHTML}`);
    if (control.tagName !== "SELECT") continue;
    const { fontSize, fontFamily } = getComputedStyle(control);
    pen.font = `${fontSize} ${fontFamily}`;
    const chosen = control.selectedOptions[0].text;
    if (pen.measureText(chosen).width > width - 36) faults.push(`cut off: ${chosen}`);
  }
  return faults;
}"""


def launched(playwright, name):
    program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if program is None:
        missing(f"{PROGRAMS[name][0]} is not on PATH")
    if name == "chromium":
        flags = ["--disable-background-networking", "--disable-component-update"]
        return playwright.chromium.launch(executable_path=program, args=flags)
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=program,
        firefox_user_prefs=_FIREFOX,
        # Without this it ignores the server of its remote settings. With it, a connection ends it.
        env=os.environ | {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
    )


@pytest.fixture(scope="package", params=PROGRAMS)
def browser(request):
    """One offline tab for all tests: a new one takes Firefox longer than most tests do."""
    with sync_playwright() as playwright:  # its event loop runs on, which other tests would meet
        program = launched(playwright, request.param)
        page = program.new_page(offline=True, viewport=DESK)
        # Firefox 153 does not report such a step within a page, so Playwright would wait in vain.
        page.go_back, page.go_forward = (partial(page.evaluate, _TRAVEL, by) for by in (-1, 1))
        yield page
        program.close()


@pytest.fixture
def visit(browser):
    """`visit(path, "#case=a", tab="sums", viewport=PHONE)` loads the page afresh in the one tab."""
    page, addresses, faults = browser, [], []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: (faults.append(dialog), dialog.dismiss()),
        "request": lambda r: r.url.startswith(tuple(addresses)) or faults.append(r.url),
    }

    def visit(path, fragment="", tab=None, viewport=DESK):
        addresses.append(Path(path).resolve().as_uri())
        if viewport != page.viewport_size:
            page.set_viewport_size(viewport)
        page.goto(f"{addresses[-1]}?{next(_VISITS)}{fragment}")
        if tab:
            open_tab(page, tab)
        return page

    for event, listener in listeners.items():
        page.on(event, listener)
    yield visit
    if addresses:
        page.evaluate("localStorage.clear()")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not faults


def open_tab(page, name):
    page.locator("#suites").get_by_role("link", name=name).first.click()


def listed(page):
    """The ids in the grid."""
    return page.locator(".grid tbody th a")


def open_case(page, case):
    listed(page).filter(has_text=re.compile(f"^{re.escape(case)}$")).click()


def pick(page, name, label):
    page.get_by_role("combobox", name=name, exact=True).select_option(label=label)


def cells(locator):
    """The text of each cell of a table's body, with its blanks collapsed."""
    rows = locator.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def misfits(page):
    """What makes the page scroll sideways, is cut off, or cannot be reached."""
    return page.evaluate(_MISFITS)
