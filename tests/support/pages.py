"""Read the manual's pages, and do what their fenced blocks say.

| block | is |
|---|---|
| `diff` with `title="FILE"` | applied to that file, at the first place that fits or else its end |
| any other with a title | written to that file |
| `sh` | run: each line is `harness`, `python` or `openssl`, with any `# exit status N` |
| `python` | run |
| `text` | lines that the last command or program printed. `...` stands for any text in a line |
| any other, such as `console` | not run |
"""

import importlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from tests.support.commands import invoke

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
STORED = ("results", "manifests", "fixtures", "benchmarks")


class Block(NamedTuple):
    language: str
    file: str
    body: str


def blocks(page):
    return [Block(*found) for found in FENCE.findall(page.read_text("utf-8"))]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def lines_of(block):
    return [line for line in block.body.replace("\\\n", " ").splitlines() if line.strip()]


def follow(example, locate=lambda arguments: arguments):
    """Do it in the working folder, and return the last output. `locate` may edit each command."""
    output = ""
    for block in example:
        if block.language == "diff":
            _apply(block)
        elif block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.body, "utf-8")
        elif block.language == "sh":
            for line in lines_of(block):
                output = _run(line, locate)
        elif block.language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(block.body, {"__name__": "__main__"})
            output = printed.getvalue()
        elif block.language == "text":
            absent = [line for line in lines_of(block) if not _shown(line, output)]
            assert not absent, "\n".join(["The page has:", *absent, "The output is:", output])
    return output


def _apply(diff):
    lines = diff.body.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    text = Path(diff.file).read_text("utf-8")
    assert old in text, f"{diff.file} does not have:\n{old}"
    Path(diff.file).write_text(text.replace(old, new, 1) if old else text + new, "utf-8")


def _run(line, locate):
    program, *words = shlex.split(line, comments=True)
    announced = re.search(r"#.*exit status (\d)", line)
    status = int(announced[1]) if announced else 0
    arguments = locate([argument for word in words for argument in _expand(word)])
    if program == "harness":
        return invoke(*arguments, status=status).output
    if not line.startswith("python -m benchmarks."):
        programs = {"python": sys.executable, "python3": sys.executable, "openssl": "openssl"}
        assert program in programs, f"This belongs in a console block: {line}"
        readers = {name: value for name, value in os.environ.items() if name != "CI"}
        command = [programs[program], *arguments]
        done = subprocess.run(command, env=readers, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr
    benchmark = importlib.import_module(arguments[1]).main
    result = CliRunner().invoke(benchmark, arguments[2:], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def _expand(word):
    """A path in the repository gets a copy in the working folder; `*` acts as in a shell."""
    if word.split("/")[0] not in STORED:
        return [word]
    for source in ROOT.glob(word):
        copy = source.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            own = shutil.ignore_patterns("demo-*")  # what `make demo` added in this clone
            shutil.copytree(source, copy, ignore=own, dirs_exist_ok=True)
        else:
            shutil.copy(source, copy)
    return sorted(map(str, Path().glob(word))) or [word]


def _shown(line, output):
    pattern = ".*".join(map(re.escape, line.rstrip().split("...")))
    return any(re.fullmatch(pattern, printed.rstrip()) for printed in output.splitlines())
