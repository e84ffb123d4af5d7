"""Redraw the README's picture of the explorer from the stored runs.

Run it from the repository's root as `python -m benchmarks.screenshot`. It needs Chromium on PATH.
"""

import shutil
import tempfile
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

from harness.api import publish
from harness.verify.contents import find_contents

WIDTH, MARGIN = 1200, 14


@click.command()
@click.argument("results", type=click.Path(exists=True, path_type=Path), default="results")
@click.option("-o", "--out", type=click.Path(path_type=Path), default="docs/explorer.png")
def main(results: Path, out: Path) -> None:
    """Publish the runs in RESULTS, without its sweeps, and photograph the page as it opens."""
    chromium = shutil.which("chromium")
    if chromium is None:
        raise click.ClickException("Chromium is not on PATH. Install your system's package.")
    sweeps, runs = find_contents([results])
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        bundle = publish([run for run in runs if run.parent not in sweeps], Path(scratch, "site"))
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(
            viewport={"width": WIDTH, "height": 4000}, device_scale_factor=1.5, offline=True
        )
        page.goto((bundle / "index.html").as_uri())
        last = page.locator("#overview").bounding_box()
        height = last["y"] + last["height"] + MARGIN
        page.screenshot(path=out, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
    click.echo(f"Wrote {out}")


if __name__ == "__main__":
    main()
