"""A broken engine stops a run with one sentence, and `doctor` says the same."""

import json
import shutil

import pytest

from harness.core.digest import digest_file
from harness.native import carried
from tests.backends.llama.arithmetic import builds
from tests.native.conftest import refusal
from tests.support.commands import read_json

BEST = builds.NATIVE[-1]


@pytest.fixture
def built(installation):
    return installation / "harness/native/built"


def library(built, name):
    return next(built.glob(f"{name}.*"))


@pytest.mark.parametrize("name", [f"{BEST}/portable", "*/libllama", "processor"])
def test_a_library_that_was_cut_short_is_named(installation, built, name):
    file = library(built, name)
    file.write_bytes(file.read_bytes()[:4096])
    assert f"{file} is missing or damaged; install" in refusal(installation)


@pytest.mark.slow
def test_a_kernel_that_computes_wrong_numbers_is_not_trusted(installation, built, tmp_path):
    inexact = "#define __builtin_sqrtf(x) (__builtin_sqrt(x) * 1.0000001)"
    file = library(built, f"{BEST}/portable")
    shutil.copy(builds.miscompiled(tmp_path, inexact), file)
    digests = read_json(built / "libraries.json") | {f"{BEST}/{file.name}": digest_file(file)}
    (built / "libraries.json").write_text(json.dumps(digests))
    assert f"{BEST} kernel computes wrong numbers on this machine (rows" in refusal(installation)


def test_an_install_with_no_engine_says_so(installation, built):
    shutil.rmtree(built)
    assert "has no in-process engine" in refusal(installation)


def test_a_build_for_a_better_processor_is_refused_before_it_is_loaded(monkeypatch):
    monkeypatch.setattr(carried, "_of_the_processor", lambda: ["older"])
    with pytest.raises(carried.Unusable, match="built for another processor"):
        carried.llama()


def test_the_best_kernel_that_the_processor_has_is_taken(monkeypatch):
    assert carried.kernels().instructions == BEST
    monkeypatch.setenv("HARNESS_KERNEL", "plain")
    assert carried.kernels().instructions == "plain"


def test_the_instruction_sets_are_those_that_numpy_finds():
    from numpy._core._multiarray_umath import __cpu_features__ as has

    needs = {"avx2": "AVX2", "avx512": "AVX512BW", "avx512-vnni": "AVX512VNNI", "neon": "ASIMD"}
    expected = {name for name, feature in needs.items() if has.get(feature)} | {"plain"}
    assert set(builds.NATIVE) - {"avx2-vnni"} == expected  # NumPy does not look for that one
