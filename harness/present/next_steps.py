"""Where new runs were saved, and the commands that a reader is likely to want next."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness.present.blocks import Block, Note, Verbatim
from harness.present.escape import one_line
from harness.present.excerpts import fits
from harness.run.folder import Run, find_runs


def next_steps(runs: Sequence[Run]) -> Iterator[Verbatim]:
    yield Verbatim("Saved in", "\n".join(str(run.folder) for run in runs), quoted=False)
    if scored := [run for run in runs if run.has_figures]:
        yield Verbatim("Next", "\n".join(_commands(scored)), quoted=False)


def next_step(run: Run, most: int, *, just_made: bool) -> Iterator[Block]:
    """For one run, in few lines: a long path is left to the commands, which have it too."""
    path, saved = _paths([run]), f"Saved in {run.folder}."
    if not run.has_figures:
        if just_made:
            yield Note(saved)
        return
    commands = [f"harness show {path}"] if run.rate not in (None, 1) else []
    commands += [f"harness report {path} --details", f"harness verify {path}"]
    if _has_families(run):
        commands.append(f"harness report {path} --by family")
    commands.append(f"harness explore {path}")
    title = f"{saved} Next:" if fits(f"{saved} Next:", 80) else "Saved. Next:"
    yield Verbatim(title if just_made else "Next:", "\n".join(commands[:most]), quoted=False)


def show_one(run: Run, case: str) -> Verbatim:
    dashes = "-- " if case.startswith("-") else ""
    command = f"harness show {_paths([run])} {dashes}{quoted([case])}"
    return Verbatim("One case in full, with its prompt:", one_line(command), quoted=False)


def _commands(runs: Sequence[Run]) -> Iterator[str]:
    if failing := [run for run in runs if run.rate not in (None, 1)]:
        yield f"harness show {_paths(runs if len(failing) > 1 else failing)}"
    rivals = [run for run in runs if run.info.suite == runs[0].info.suite]
    if len(rivals) > 1:
        yield f"harness compare {_paths(rivals[:2])}"
    if len({run.info.identity.model for run in rivals if run.rate is not None}) > 1:
        yield f"harness review {_paths(rivals)}"
    if run := next(filter(_has_families, runs), None):
        same = [other for other in runs if other.info.manifest == run.info.manifest]
        yield f"harness report {_paths(same)} --by family"
    if len(rivals) < len(runs):
        yield f"harness report {_paths(runs)} --card"
    yield f"harness explore {_paths(runs)}"
    yield f"harness verify {_paths(runs)}"


def _has_families(run: Run) -> bool:
    cases = iter(run.suite.cases)
    first = next(cases).family
    return first is not None and any(case.family != first for case in cases)


def _paths(runs: Sequence[Run]) -> str:
    """Their folders; or the one above them, if no other run is in it."""
    folders = [run.folder for run in runs]
    above = Path(os.path.commonpath(folders))
    if len(folders) > 1 and above.name and len(find_runs(above)) == len(folders):
        folders = [above]
    return quoted(folder.as_posix() for folder in folders)


def quoted(arguments: Iterable[str]) -> str:
    quoted = shlex.join(arguments)
    return quoted.replace("'", '"') if os.name == "nt" else quoted  # cmd.exe knows no '
