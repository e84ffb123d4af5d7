"""The suites that ship with the package."""

from pathlib import Path

from harness.digest import digest_text
from harness.documents import suggest
from harness.errors import BadInput
from harness.files import read_text
from harness.suite import rules

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "fixtures" if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent / "fixtures"

# The digest of every bundled rules.py that was ever released. Stored runs carry their own copies,
# which stay trusted when the bundled file changes. Add to it, and never remove.
RELEASED_RULES = {
    "sha256:7017589dfaf40ea89b63b937a502f49f88ffb78c63359460e9d065b9ab56095b",
    "sha256:ad2fcefd07109b5fcbd852b14a8f8867f39869f18c653d125fe3fac792207631",
    "sha256:59052758f7d0daea9c67be119ac91afb77cbd40e586e8e476c118104cd456885",
}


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
    current = (read_text(path) for path in _ROOT.glob(f"*/{rules.FILE}"))
    return digest_text(source) in RELEASED_RULES or source in current
