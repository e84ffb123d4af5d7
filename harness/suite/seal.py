"""The secret of a sealed suite, without which its digests give no answer away.

Each case gets a salt of its own. So a run of some cases, which holds their salts, reveals no other.
"""

import os
import re
import secrets
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness.base.cases import CaseList
from harness.base.errors import BadInput, Mismatch
from harness.base.files import inside, read_text
from harness.base.privacy import Allowed
from harness.core.digest import digest_of
from harness.suite import rules
from harness.suite.bundled import bundled_name, is_bundled_code
from harness.suite.config import Selection, SuiteConfig
from harness.suite.errata import Erratum
from harness.suite.model import Suite

FILE = "seal.key"


class NoSecret(BadInput):
    """A sealed manifest, and a suite without the secret that it was sealed with."""


def secret_file(folder: Path, selection: Selection) -> Path:
    """In the suite's folder. A bundled suite is public, so a user's cases keep it beside them."""
    if selection.cases and bundled_name(folder):
        return Path(f"{selection.cases}.{FILE}")
    return inside(folder, FILE)


def create_secret(path: Path) -> None:
    private = partial(os.open, mode=0o600)
    with open(path, "x", encoding="utf-8", opener=private) as file:
        print(secrets.token_hex(32), file=file)


def salted(suite: Suite, path: Path) -> Suite:
    if not path.exists():
        raise NoSecret(f"The manifest is sealed, and its secret is not in {path}.")
    if not re.fullmatch("[0-9a-f]{64}", secret := read_text(path).strip()):
        raise BadInput(f"{path} is not as `harness freeze` wrote it. Restore it.")
    cases = CaseList(
        (place, case.but(salt=digest_of([secret, case.id])[-32:]))
        for place, case in suite.cases.located()
    )
    errata = [
        each.but(salt=digest_of([secret, each.case, each.part, each.reason])[-32:])
        if each.reason
        else each
        for each in suite.config.errata
    ]
    return _with_errata(replace(suite, cases=cases), errata)


def unsalted(suite: Suite) -> Suite:
    cases = CaseList((place, case.but(salt=None)) for place, case in suite.cases.located())
    errata = [each.but(salt=None) for each in suite.config.errata]
    return _with_errata(replace(suite, cases=cases), errata)


def with_own_reasons(suite: Suite) -> SuiteConfig:
    """What a snapshot may hold: a reason can tell of a sealed case that a subset leaves out."""
    config = suite.config
    if not config.subset:
        return config
    errata = [e if e.case and e.case in suite.cases else e.frozen() for e in config.errata]
    return config.but(errata=errata)


def _with_errata(suite: Suite, errata: list[Erratum]) -> Suite:
    return replace(suite, config=suite.config.but(errata=errata))


def require_nothing_held_out(shared: Iterable[Suite], allowed: Allowed) -> None:
    """What is shared has its suite's whole rules.py, and nothing in it shows what else that knows.

    Another file of cases, a subset, a param, a variant or a shot that was not shown may each leave
    cases out, and any hook may have a table of answers. So only its author can clear the file.
    """
    if rules.FILE in ([allowed] if isinstance(allowed, str) else allowed):
        return
    for suite in shared:
        if suite.sealed and (code := suite.rules_source) and not is_bundled_code(code):
            raise Mismatch(
                f"Nothing was written, because {suite.name} is sealed, and this would hold its "
                f"{rules.FILE}, which may make or know other cases than these. If that file tells "
                f"no secret, add `allow={rules.FILE!r}`."
            )
