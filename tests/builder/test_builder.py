import subprocess
import sys

import pytest

from builder import ROOT, BuildError, source, targets
from builder.compiling import Workshop
from builder.recipes import Library, Unit
from harness.native import carried
from harness.native.pin import VERSION


@pytest.fixture
def no_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(targets, "_system_compiler", targets._system_compiler.__wrapped__)


def answer(folder, number):
    (header := folder / "number.h").write_text(f"#define NUMBER {number}\n")
    (file := folder / "answer.c").write_text('#include "number.h"\nint answer() { return NUMBER; }')
    library = Library("answer", (Unit((file,), ("-O2",), (header,)),))
    (made,) = Workshop(targets.this_machine(), folder).make([library]).values()
    return made


def test_a_library_is_made_again_only_after_an_edit(tmp_path):
    first = answer(tmp_path, 1)
    made_at = first.stat().st_mtime_ns
    assert carried.load(answer(tmp_path, 2)).answer() == 2
    assert answer(tmp_path, 1).stat().st_mtime_ns == made_at


def test_a_compilers_complaint_is_passed_on(tmp_path):
    with pytest.raises(BuildError, match=r"(?s)undeclared.*could not build answer\.o"):
        answer(tmp_path, "unheard_of")


@pytest.mark.slow
@pytest.mark.usefixtures("no_compiler")
def test_with_no_compiler_zig_is_asked_for_and_builds(tmp_path):
    assert targets.needs_zig(targets.this_machine())
    assert carried.load(answer(tmp_path, 42)).answer() == 42


def test_an_archive_that_is_not_the_pinned_one_is_not_unpacked(tmp_path):
    (tmp_path / f"llama_cpp_python-{VERSION}.tar.gz").write_bytes(b"another")
    with pytest.raises(BuildError, match="is not the pinned source"):
        source.fetch(tmp_path)
    assert not list(tmp_path.glob("source-*"))


@pytest.mark.parametrize(
    ("arguments", "said"), [([], "demo  "), (["wheels", "amiga"], "no wheel for amiga")]
)
def test_it_starts_with_only_the_standard_library(arguments, said):
    command = [sys.executable, "-S", "-m", "builder", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and said in done.stderr
