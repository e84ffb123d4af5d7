"""The suites that ship with the package."""

from pathlib import Path

from harness.documents import suggest
from harness.errors import BadInput
from harness.suite import rules
from harness.suite.text import read_text

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "fixtures" if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent / "fixtures"


def bundled_suites() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(_ROOT.glob("*/suite.toml"))}


def find_suite(name: str | Path) -> Path:
    """The folder that SUITE names. A folder of the user's own wins over a bundled name."""
    path = Path(name)
    if path.name == "suite.toml" and path.is_file():
        return path.parent
    if (path / "suite.toml").exists():
        return path
    bundled = bundled_suites()
    if str(name) in bundled:
        return bundled[str(name)]
    if path.exists():
        raise BadInput(f"{path} is not a folder with a suite.toml. `harness init` writes one.")
    raise BadInput(
        f"'{name}' is neither a folder nor a bundled suite ({suggest(str(name), list(bundled))})."
    )


def bundled_name(folder: Path) -> str | None:
    return folder.resolve().name if folder.resolve().parent == _ROOT else None


def is_bundled_code(source: str) -> bool:
    return any(read_text(path) == source for path in _ROOT.glob(f"*/{rules.FILE}"))
