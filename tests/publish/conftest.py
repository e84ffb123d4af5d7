import shutil

import pytest

from tests.publish.material import two_runs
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
