"""A user's own llama-cpp-python comes before the carried one.

Compiling a second one takes minutes, so these are the carried files, laid out as pip lays that out.
"""

import shutil

import pytest

from harness.native import carried
from harness.native.pin import VERSION
from tests.native.conftest import RUN, command, engine_as_doctor_sees_it, refusal
from tests.support.commands import read_json

pytestmark = pytest.mark.slow


@pytest.fixture
def own(installation):
    package = shutil.copytree(carried.FOLDER / "python/llama_cpp", installation / "llama_cpp")
    (package / "lib").mkdir()
    shutil.copy(carried.llama().path, package / "lib")
    return package


def test_the_pinned_version_runs_portably_and_the_carried_one_replays_that(installation, own):
    assert "(your own build)" in engine_as_doctor_sees_it(installation)["detail"]
    command(installation, *RUN)
    build = read_json(installation / "run/run.json")["identity"]["build"]
    assert build["arithmetic"] == "portable 1"
    for file in own.glob("*.py"):  # pip may leave the folder behind
        file.unlink()
    assert "(carried)" in engine_as_doctor_sees_it(installation)["detail"]
    assert "verdict: identical" in command(installation, "verify", "run", "--replay").stdout


def test_another_version_is_named_without_being_imported(installation, own):
    (own / "__init__.py").write_text("import os; os.abort()")
    (about := installation / "llama_cpp_python-0.3.16.dist-info").mkdir()
    (about / "METADATA").write_text("Name: llama_cpp_python\nVersion: 0.3.16\n")
    said = refusal(installation)
    assert f"is 0.3.16, and the engine can use only {VERSION}" in said
    assert "pip uninstall llama-cpp-python" in said


def test_a_build_that_does_not_load_is_named(installation, own):
    shutil.rmtree(own / "lib")
    assert "Your llama-cpp-python does not load" in refusal(installation)


def test_our_kernels_stay_out_of_a_llama_cpp_from_elsewhere(installation, monkeypatch):
    monkeypatch.setenv("LLAMA_CPP_LIB_PATH", str(carried.llama().path.parent))
    assert "is not the one inside llama-cpp-python" in " ".join(
        command(installation, *RUN).stderr.split()
    )
    build = read_json(installation / "run/run.json")["identity"]["build"]
    assert (build["arithmetic"], build["attention"]) == ("llama.cpp", "llama.cpp")
