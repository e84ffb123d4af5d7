"""Every view fits a desk and a phone, and axe-core finds no serious fault in it."""

from pathlib import Path

import pytest

from tests.publish.browser import DESK, PHONE, misfits, only_chromium, open_case, open_tab, pick
from tests.support.runtimes import missing

AXE = Path(__file__).parents[2] / ".tools/page/node_modules/axe-core/axe.min.js"
SERIOUS = """async () => {
  await new Promise(requestAnimationFrame);
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html}`));
}"""
# The case to open in each tab.
TABS = {
    "Overview": None,
    "sums": "a2",
    "towns": "wide",
    "tickets base": "t0",
    "many": "c18",
    "mended": "m2",
    "levels": "c19",
    "quiz": "q0",
    "texts": "x0",
    "Model card": None,
}


def views(page):
    """Bring up each view in turn, and yield its name."""
    for tab, case in TABS.items():
        open_tab(page, tab)
        if tab in ("many", "levels"):  # a hundred rows that are all alike would only cost time
            page.get_by_role("searchbox").fill("c18" if tab == "many" else "c19")
        if tab == "tickets base":
            pick(page, "Compare with", "small (short)")
        yield tab
        if case:
            open_case(page, case)
            yield f"{tab} {case}"
            page.get_by_role("button", name="Close").click()


@only_chromium  # it judges the markup and the colours, which are the same in both
@pytest.mark.parametrize(
    ("scheme", "viewport"), [("light", DESK), ("dark", PHONE)], ids=["light", "dark"]
)
def test_axe_finds_no_serious_fault(visit, site, scheme, viewport):
    if not AXE.exists():
        missing("npm is needed for axe-core, which `make test-all` then installs")
    page = visit(site, viewport=viewport)
    if scheme == "dark":
        page.get_by_label("Switch between light and dark").click()
    page.evaluate(AXE.read_text("utf-8"))
    faults = {view: page.evaluate(SERIOUS) for view in views(page)}
    assert {view: found for view, found in faults.items() if found} == {}


def test_every_view_fits_with_nothing_cut_off_or_out_of_reach(visit, site):
    page, faults = visit(site, viewport=PHONE), []
    for view in views(page):  # it is walked on the phone, as the other tests walk it on the desk
        for viewport in (DESK, PHONE):
            page.set_viewport_size(viewport)
            faults += [(view, viewport["width"], fault) for fault in misfits(page)]
    assert faults == []
