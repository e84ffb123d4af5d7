"""What happens to a test whose runtime is missing, and the account of them that ends a run."""

import os
import re
from collections import Counter

import pytest

_CONDA = "install micromamba or conda, and `make test-all` gets it from conda-forge"
_DEBIAN = {
    "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
    "pdflatex": "texlive-latex-recommended",
    "pdftotext": "poppler-utils",
    "qemu-aarch64": "qemu-user",
    "wine": "wine wine64",
    "qemu-x86_64": "qemu-user",
    **dict.fromkeys(("llvm-readobj", "llvm-objdump", "llvm-nm"), "llvm"),
    "node": "nodejs",
    "npm": "npm",
    **{name: name for name in ("chromium", "clang", "firefox-esr", "gcc", "git")},
}
# By the program that a reason begins with.
_INSTALL = {"ollama": _CONDA, "llama-server": _CONDA} | {
    program: f"`apt-get install {packages}` on Debian or Ubuntu"
    for program, packages in _DEBIAN.items()
}


def missing(what):
    """Outside CI, a contributor without one runtime can still test the rest.

    `what` begins with the program's name, or else says itself how to get it.
    """
    if os.environ.get("CI"):
        pytest.fail(f"{what}. In CI a missing runtime is never skipped.", pytrace=False)
    pytest.skip(what)


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(re.sub("^Skipped: ", "", report.longrepr[2]) for report in skipped)
    terminalreporter.section("what was skipped")
    for reason, tests in reasons.most_common():
        terminalreporter.line(f"{tests} {'test' if tests == 1 else 'tests'}: {reason}")
        if advice := _INSTALL.get(reason.partition(" ")[0].lower()):
            terminalreporter.line(f"  To install it: {advice}.")
    if not reasons:
        terminalreporter.line("Nothing was skipped.")
