"""The pages of docs/reference/ that are made from the code. `make reference` writes them."""

from pathlib import Path

from docs.generate import commands, interface, settings, suites

FOLDER = Path(__file__).parents[1] / "reference"
_NOTICE = "<!-- `make reference` writes this page from the code. Edit the descriptions there. -->"


def pages() -> dict[Path, str]:
    """Raises Undescribed where the code does not say what something is."""
    makers = {"commands": commands, "settings": settings, "suites": suites, "api": interface}
    return {
        FOLDER / f"{name}.md": "\n\n".join([_NOTICE, *maker.page()]) + "\n"
        for name, maker in makers.items()
    }
