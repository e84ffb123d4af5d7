import subprocess
import sys

from harness.legacy import quirks
from harness.legacy.power import rough_size_to_settle
from harness.legacy.quirks import DIAGNOSTICS, GRADING_VERSION, Quirks, quirks_of


def named(**versions):
    return {name for name, on in quirks_of(**versions)._asdict().items() if on}


def test_the_newest_versions_have_no_quirk():
    newest = {"grading_version": GRADING_VERSION, "diagnostics": DIAGNOSTICS}
    assert quirks_of() == quirks_of(**newest, sweep_format=3, edition=3) == Quirks()
    assert not any(Quirks())


def test_the_first_versions_have_every_quirk():
    assert all(quirks_of(grading_version=1, diagnostics=1, sweep_format=1, edition=1))


def test_a_counter_brings_only_its_own_quirks():
    assert named(diagnostics=1) == {"no_lenient_label", "no_nested_checks"}
    assert named(grading_version=1) - named(grading_version=2) == {
        "drops_bracketed_rules",
        "dots_enclose",
    }


def test_the_quirks_need_only_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", quirks.__file__], check=True)


def test_the_rough_cases_needed_stays_as_old_sweeps_stored_it():
    sizes = [rough_size_to_settle(0, 2 * rate, 0.05) for rate in (1 / 24, 0.02, 0.1)]
    assert sizes == [331, 200, 688]
