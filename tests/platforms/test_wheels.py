"""The main job from each wheel that can run here, and a look into those that cannot."""

import ctypes
import re
import shutil
import subprocess
import time
import zipfile

import numpy as np
import pytest
from gguf import GGMLQuantizationType

from builder import ROOT
from builder.targets import WHEELS
from harness import api
from harness.core.digest import digest_file, digest_text
from harness.native import llama
from harness.weights import ModelSpec, resolve_weights
from tests.backends.llama.arithmetic.builds import NATIVE, require
from tests.backends.llama.tiny import write_tiny
from tests.platforms import systems
from tests.support.commands import IN_QUARTERS, read_json, read_lines, write_suite
from tests.support.servers import free_port
from tests.support.weights import SMALL_MODEL
from tests.weights.test_importance import CALIBRATED_Q4_0, MATRIX, SHORT, prose
from tests.weights.test_same_file import BLOCKS, WEIGHED, awkward, weighed

pytestmark = pytest.mark.slow

README = (ROOT / "README.md").read_text("utf-8")
STORED = ROOT / re.search(r"verify (results/\S+) --replay", README)[1]
RUN = "run", "payment-verification", "-m", f"{SMALL_MODEL}:Q8_0", "--threads", 1


@pytest.fixture(scope="module")
def linux(tmp_path_factory):
    return systems.linux(tmp_path_factory.mktemp("linux"))


@pytest.fixture(scope="module")
def windows(tmp_path_factory, gguf):
    gguf("F16")  # so that the Hub's cache has its source
    with systems.windows(tmp_path_factory.mktemp("windows")) as system:
        yield system


@pytest.fixture
def system(request):
    return request.getfixturevalue(request.param)


def identical(records):
    return {"replayed": records, "repeated": records, "verdict": "identical"}


def replayed_here(folder):
    (result,) = api.verify(folder, replay=True, threads=1)
    assert result.ok, result
    return result.replay


@pytest.mark.parametrize("system", ["linux", "windows"], indirect=True)
def test_a_run_from_the_wheel_is_portable_and_replays_here_and_the_reverse(system):
    system.harness(*RUN, "--limit", 4, "--out", "première")
    info = read_json(system.home / "première/run.json")
    assert (info["status"], info["identity"]["build"]["arithmetic"]) == ("complete", "portable 1")
    assert info["preflight"]["execution"]["kernel"] == NATIVE[-1]
    assert replayed_here(system.home / "première") == identical(4)
    assert system.replay(STORED, "--sample", 4, "--threads", 1) == identical(4)


@pytest.mark.parametrize("system", ["linux", "windows"], indirect=True)
def test_every_kernel_of_the_wheel_gives_the_known_answers(system):
    program = """
import os, sys
from harness.backends.llama.arithmetic import portable
for name in sys.argv[1:]:
    os.environ["HARNESS_KERNEL"] = name
    print(portable.load().name)
"""
    assert system.call("-c", program, *NATIVE).split() == NATIVE


@pytest.mark.parametrize("processor", ["Nehalem", "Haswell"])
def test_an_older_processor_gets_libraries_that_it_can_run(linux, processor, tmp_path):
    require("qemu-x86_64")
    program = """
from harness.native import carried
from harness.backends.llama.arithmetic import portable
library = carried.llama()
carried.load(library.path).llama_backend_init()
print(library.instructions, portable.load().name)
"""
    emulated = [shutil.which("qemu-x86_64"), "-cpu", processor, *linux.python]
    said = systems.System(emulated, linux.home, linux.environment).call("-c", program)
    assert said.split() == ["plain" if processor == "Nehalem" else "avx2"] * 2


def test_windows_converts_and_quantizes_to_the_same_files(windows, gguf):
    windows.harness("doctor", "-m", f"{SMALL_MODEL}:Q4_K_M", "--host", f"127.0.0.1:{free_port()}")
    for level in ("F16", "Q4_K_M"):
        (made,) = windows.home.glob(f"cache/weights/*/{level}.gguf")
        assert digest_file(made) == digest_file(gguf(level))


def test_a_killed_run_resumes_on_windows(windows):
    command, records = (*RUN, "--limit", 10, "--out", "tuée"), windows.home / "tuée/records.jsonl"
    with windows.start(*IN_QUARTERS, *command) as process:
        while not (records.exists() and b"\n" in records.read_bytes()):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.kill()
    kept = records.read_bytes().rpartition(b"\n")[0]
    windows.harness("verify", "tuée", status=3)
    windows.harness(*command, "--resume")
    assert records.read_bytes().startswith(kept) and len(read_lines(records)) == 10
    assert replayed_here(records.parent) == identical(10)


@pytest.fixture(scope="module")
def aarch64(tmp_path_factory):
    return systems.aarch64(tmp_path_factory.mktemp("aarch64"))


def test_aarch64_quantizes_to_the_same_blocks(aarch64):
    program = """
import ctypes, sys, numpy as np
from harness.native import llama
function, values = llama.load().ggml("ggml_quantize_chunk"), np.load("values.npy")
for number in sys.argv[1:]:
    out, shape = np.empty(2 * values.size, np.uint8), map(ctypes.c_int64, (0, 1, values.size))
    print(out[: function(int(number), values.ctypes, out.ctypes, *shape, None)].tobytes().hex())
"""
    np.save(aarch64.home / "values.npy", awkward())
    found = aarch64.call("-c", program, *(GGMLQuantizationType[kind].value for kind in BLOCKS))
    assert [digest_text(blocks)[-16:] for blocks in found.split()] == list(BLOCKS.values())


def test_aarch64_quantizes_to_the_same_blocks_under_a_matrix(aarch64):
    program = """
import ctypes, sys, numpy as np
from harness.native import llama
function, (values, weights) = llama.load().ggml("ggml_quantize_chunk"), np.load("weighed.npy")
for number in sys.argv[1:]:
    out, shape = np.empty(2 * values.size, np.uint8), map(ctypes.c_int64, (0, 1, values.size))
    size = function(int(number), values.ctypes, out.ctypes, *shape, weights.ctypes)
    print(out[:size].tobytes().hex())
"""
    np.save(aarch64.home / "weighed.npy", np.stack(weighed()))
    found = aarch64.call("-c", program, *(GGMLQuantizationType[kind].value for kind in WEIGHED))
    assert [digest_text(blocks)[-16:] for blocks in found.split()] == list(WEIGHED.values())


@pytest.mark.parametrize("system", ["aarch64", "windows"], indirect=True)
def test_a_text_gives_the_same_matrix_and_weights_on_another_system(system):
    write_tiny(system.home / "tiny.gguf")
    write_suite(system.home / "sums", toml=SHORT)
    (system.home / "text.txt").write_text(prose(0), "utf-8")
    model = "-m", "tiny.gguf:Q4_0", "--imatrix", "text.txt", "--threads", 1
    system.harness("run", "sums", *model, "--limit", 1, "--out", "calibrated")
    identity = read_json(system.home / "calibrated/run.json")["identity"]
    assert (identity["imatrix"], identity["weights"]) == (MATRIX, CALIBRATED_Q4_0)


def test_aarch64_replays_a_run_that_was_made_here(aarch64, harness, tmp_path):
    """On a tiny model: emulated, SmolLM2's self-test alone takes minutes."""
    model = resolve_weights(ModelSpec.parse(f"{write_tiny(tmp_path / 'tiny.gguf')}:Q4_0")).path
    suite = write_suite("suite", toml="[settings]\ncontext = 256\nmax_tokens = 8\ntemperature = 1")
    harness("run", suite, "-m", model, "--threads", 1, "--out", "run")
    assert aarch64.replay(tmp_path / "run", "-m", model, "--threads", 1) == identical(5)


@pytest.mark.parametrize("name", WHEELS)
def test_a_wheel_has_its_licences_and_needs_only_its_systems_libraries(name, tmp_path):
    require("llvm-readobj")
    with zipfile.ZipFile(systems.wheel(name)) as wheel:
        wheel.extractall(tmp_path)
    built, target = tmp_path / "harness/native/built", WHEELS[name]
    assert {"llama.cpp", "llama-cpp-python"} <= {file.stem for file in built.glob("licences/*")}
    libraries = read_json(built / "libraries.json")
    assert {f"{s}/portable{target.suffix}" for s in target.instruction_sets} <= set(libraries)
    allowed = {
        "linux": r"lib(c|m|dl|pthread)\.so\.\d|ld-linux-\S+",
        "win32": r"(?i:api-ms-win-crt-\S+|kernel32\.dll|advapi32\.dll|ntdll\.dll)",
        "darwin": r"/usr/lib/libSystem\.B\.dylib|@rpath/\w+\.dylib",  # the latter is its own name
    }[target.system]
    for library, digest in libraries.items():
        assert digest_file(built / library) == digest
        assert str(ROOT).encode() not in (built / library).read_bytes()
        said = subprocess.check_output(
            ["llvm-readobj", "--needed-libs", built / library], text=True
        )
        assert f"Arch: {target.machine}" in said
        needed = said.partition("NeededLibraries [")[2].partition("]")[0].split()
        assert [other for other in needed if not re.fullmatch(allowed, other)] == []


def test_the_macs_libraries_are_signed_and_have_all_that_the_bindings_call(tmp_path):
    """No Mac has run them."""
    require("llvm-objdump", "llvm-nm")
    with zipfile.ZipFile(systems.wheel("macos-aarch64")) as wheel:
        wheel.extractall(tmp_path)
    built = tmp_path / "harness/native/built"
    for library in built.rglob("*.dylib"):
        said = subprocess.check_output(["llvm-objdump", "--macho", "-p", library], text=True)
        assert "LC_CODE_SIGNATURE" in said and "minos 13.0" in said  # ARM loads no unsigned code

    def exported(name):
        listed = ["llvm-nm", "--extern-only", "--defined-only", "-j", built / f"{name}.dylib"]
        return {symbol[1:] for symbol in subprocess.check_output(listed, text=True).split()}

    bound = vars(llama.load().bindings.llama_cpp).values()
    called = {f.__name__ for f in bound if isinstance(f, ctypes._CFuncPtr)}
    assert len(called) > 200
    assert called | {"ggml_threadpool_new", "ggml_get_type_traits"} <= exported("neon/libllama")
    assert {"take_over", "known_answers", "log_probabilities"} <= exported("neon/portable")
    assert "instruction_sets" in exported("processor")
