import shutil

import pytest

from tests.publish import gallery
from tests.publish.browser import browser, visit  # noqa: F401
from tests.publish.material import two_runs
from tests.publish.shelf import build as build_shelf
from tests.support.commands import invoke


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """A folder with `runs` and their `bundle`. Tests that edit them take the copies below."""
    folder = tmp_path_factory.mktemp("published")
    invoke("publish", two_runs(folder), "-o", folder / "bundle")
    return folder


@pytest.fixture
def runs(published, tmp_path):
    return shutil.copytree(published / "runs", tmp_path / "runs")


@pytest.fixture
def bundle(published, tmp_path):
    return shutil.copytree(published / "bundle", tmp_path / "bundle")


@pytest.fixture(scope="session")
def site(tmp_path_factory, gguf):
    """The page of the gallery's bundle."""
    return gallery.build(tmp_path_factory.mktemp("gallery"), gguf("Q8_0"), gguf("Q4_0"))


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    return build_shelf(tmp_path_factory.mktemp("shelf"))
