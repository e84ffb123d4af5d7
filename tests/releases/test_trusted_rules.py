import pytest

from harness.base.files import read_text
from harness.core.digest import digest_text
from harness.suite.bundled import RELEASED_RULES, bundled_suites

WITH_RULES = [folder for folder in bundled_suites().values() if (folder / "rules.py").exists()]


@pytest.mark.parametrize("folder", WITH_RULES, ids=lambda folder: folder.name)
def test_todays_bundled_rules_are_listed_so_that_later_releases_trust_them(folder):
    assert digest_text(read_text(folder / "rules.py")) in RELEASED_RULES
