"""The suites that have a name: those that ship with the package, and those of installed ones."""

from pathlib import Path

from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.base.files import read_text
from harness.base.plugins import installed_suites
from harness.core.digest import digest_text
from harness.suite import rules
from harness.suite.misplaced import misplaced

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "fixtures" if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent / "fixtures"

# The digest of every bundled rules.py that was ever released. Stored runs carry their own copies,
# which stay trusted when the bundled file changes. Add to it, and never remove.
RELEASED_RULES = {
    "sha256:ff8219f63559c830f513831790a45e7291c4f946438b9df6f33a3cb1871dd6c6",
    "sha256:7017589dfaf40ea89b63b937a502f49f88ffb78c63359460e9d065b9ab56095b",
    "sha256:ad2fcefd07109b5fcbd852b14a8f8867f39869f18c653d125fe3fac792207631",
    "sha256:59052758f7d0daea9c67be119ac91afb77cbd40e586e8e476c118104cd456885",
    "sha256:9e9b877b31bb397a85a15cb58f9fee73b77c93dd3b59a3d0239f7402557e5968",
    "sha256:284e561fe0a4a8f5610e5952f8b8bf0451e66121e0ab9ee52b6065a9aa3a4f7f",
    "sha256:4fd451037406214d6c39a9e62edd7ea4f694f58668bca4f7926d8c65e8daab2e",
    "sha256:60e290fd785060aedd342f044ea3f7074e09ff1e903153c2e315f549dde41aca",
    "sha256:7d66f9d6caf26acf365cf4198cfbd208e739ea1e6ce817addb46386dc7aa93b7",
    "sha256:f64c0571dbed4185b73d3a48f4fd6368165e4bbaa103bf16a3c24855e14285b8",
    "sha256:38ddcf944d87c14d554d6e38f636c0fa6a066162b8b3140c178559e79de18677",
    "sha256:48fc6cc02a75d95f6d3b9fbfa24bba861a17210c0b9f62a2b6296390d32e2022",
    "sha256:70ab7f28c90c2358543b9dd1e826c0242f5335cac0eaffbef4dca9518aebe684",
    "sha256:d8a2f870f749742ab21d9166bef5590e3a4c02b6f88048a84527800ad8808760",
    "sha256:dfd02e0af284f315e92d378c18221bae6d21f1b1b676bbf64325d08f1eca641a",
    "sha256:219aef20c6fd222544b6a15e53f09180a50f4f69768039642f5e3725b8fc5af5",
}


def bundled_suites() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(_ROOT.glob("*/suite.toml"))}


def named_suite(name: str) -> Path | None:
    return bundled_suites().get(name) or installed_suites().get(name)


def find_suite(name: str | Path) -> Path:
    """The folder that SUITE names. A folder of the user's own wins over a bundled name."""
    path = Path(name)
    if path.name == "suite.toml" and path.is_file():
        return path.parent
    if (path / "suite.toml").exists():
        return path
    if (path / "run.json").exists():  # a run carries its suite
        return path / "suite"
    if named := named_suite(str(name)):
        return named
    if advice := misplaced(name):
        raise BadInput(advice)
    if path.exists():
        raise BadInput(f"{path} is not a folder with a suite.toml. `harness init` writes one.")
    beside = [str(found.parent) for found in sorted(path.parent.glob("*/suite.toml"))]
    hint = suggest(str(name), [*beside, *bundled_suites(), *installed_suites()])
    raise BadInput(f"'{name}' is neither a folder nor a bundled suite ({hint}).")


def bundled_name(folder: Path) -> str | None:
    """The name by which `named_suite` finds it on any machine."""
    folder = folder.resolve()
    if folder.parent == _ROOT:
        return folder.name
    installed = installed_suites() if (folder / "__init__.py").exists() else {}  # a slow scan
    return next((name for name, place in installed.items() if place == folder), None)


def is_bundled_code(source: str) -> bool:
    current = (read_text(path) for path in _ROOT.glob(f"*/{rules.FILE}"))
    return digest_text(source) in RELEASED_RULES or source in current
