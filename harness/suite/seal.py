"""The secret of a sealed suite, without which its digests give no answer away.

Each case gets a salt of its own. So a run of some cases, which holds their salts, reveals no other.
"""

import os
import re
import secrets
from functools import partial
from pathlib import Path

from harness.base.cases import CaseList
from harness.base.errors import BadInput
from harness.base.files import inside, read_text
from harness.core.digest import digest_of

FILE = "seal.key"


class NoSecret(BadInput):
    """A sealed manifest, and a suite without the secret that it was sealed with."""


def create_secret(folder: Path) -> None:
    private = partial(os.open, mode=0o600)
    with open(folder / FILE, "x", encoding="utf-8", opener=private) as file:
        print(secrets.token_hex(32), file=file)


def salted(cases: CaseList, folder: Path) -> CaseList:
    if not (path := inside(folder, FILE)).exists():
        raise NoSecret(f"The manifest is sealed, and its secret is not in {path}.")
    if not re.fullmatch("[0-9a-f]{64}", secret := read_text(path).strip()):
        raise BadInput(f"{path} is not as `harness freeze --seal` wrote it. Restore it.")
    return CaseList(
        (place, case.but(salt=digest_of([secret, case.id])[-32:]))
        for place, case in cases.located()
    )
