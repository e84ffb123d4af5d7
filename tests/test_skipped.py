"""The account of skipped tests with which `make test` ends."""

import pytest

from tests.support import runtimes

TESTS = """
import pytest
from tests.support.runtimes import missing

@pytest.fixture
def browser():
    missing("Chromium is not on PATH")

@pytest.mark.parametrize("width", [400, 1200])
def test_page(browser, width): ...

def test_kernel():
    missing("qemu-aarch64 is not installed")

@pytest.mark.skipif(True, reason="needs glibc")
def test_mode(): ...

def test_sum(): ...
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(TESTS)
    return lambda *arguments: pytester.runpytest_inprocess(*arguments, plugins=[runtimes])


def test_this_run_ends_with_the_account(pytestconfig):
    assert pytestconfig.pluginmanager.is_registered(runtimes)


def test_each_reason_is_counted_and_says_how_to_install_what_is_missing(run):
    assert run().outlines[-7:-2] == [
        "2 tests: Chromium is not on PATH",
        "  To install it: `apt-get install chromium` on Debian or Ubuntu.",
        "1 test: qemu-aarch64 is not installed",
        "  To install it: `apt-get install qemu-user` on Debian or Ubuntu.",
        "1 test: needs glibc",
    ]


def test_a_whole_run_says_so(run):
    assert run("-k", "sum").outlines[-3] == "Nothing was skipped."


def test_in_ci_a_missing_runtime_fails(run, monkeypatch):
    monkeypatch.setenv("CI", "true")
    run().assert_outcomes(passed=1, failed=1, errors=2, skipped=1)
