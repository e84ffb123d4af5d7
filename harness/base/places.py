"""Which folders hold results. The place decides, since their sender wrote all that they say."""

from pathlib import Path

# Each with a second file, so that a user's own run.json or sweep.json marks nothing.
_MARKS = (
    ("run.json", "manifest.json"),
    ("sweep.json", "SHA256SUMS"),
    ("bundle.json", "SHA256SUMS"),
)


def results_around(path: Path) -> Path | None:
    """The run, finished sweep or bundle that `path` lies in."""
    for folder in path.resolve().parents:
        if any(all((folder / name).exists() for name in names) for names in _MARKS):
            return folder
    return None
