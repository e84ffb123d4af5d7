import os

import pytest


def missing(what):
    """Outside CI, a contributor without one runtime can still test the rest."""
    if os.environ.get("CI"):
        pytest.fail(f"{what}. In CI a missing runtime is never skipped.", pytrace=False)
    pytest.skip(what)
