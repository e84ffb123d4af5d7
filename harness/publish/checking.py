"""How a stranger checks a bundle, step by step. Its README and its page both say this."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import __version__
from harness.base.generation import Arithmetic, Identity
from harness.present import cells, words
from harness.present.answers import listed
from harness.publish import script, signing
from harness.publish.publication import Publication, Tab
from harness.run import checksums
from harness.run.folder import Run
from harness.suite import rules
from harness.suite.bundled import is_bundled_code
from harness.sweep.document import Sweep
from harness.weights import ModelSpec

SIGNED = "This bundle is signed."
LIMITS = (
    "Hashes show that the files are consistent. Only a replay shows that a model wrote the text, "
    "and only a signature shows who published it."
)

_SAMPLE = 20
_TRUST = "--trust-code"


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    command: str | None = None
    files: list[str] = field(default_factory=list)  # of the bundle, to read first


@dataclass(frozen=True)
class Replay:
    name: str
    promise: str
    exact: bool  # on any machine
    text: str
    command: str


def steps(shown: Publication, *, signed: bool) -> list[Step]:
    if not shown.is_bundle:
        text = f"Nothing here was regraded. This does that, with no model or network.{_code(shown)}"
        if not shown.private:
            text += " In place of RUN or SWEEP, give its folder."
        command = _verify(" ".join(map(_quoted, shown.private)) or "RUN", list(shown.folders))
        return [Step("Not a published bundle", text, command), _replaying(shown)]
    return [*_bundle_steps(shown, signed), _replaying(shown)]


def _bundle_steps(shown: Publication, signed: bool) -> Iterator[Step]:
    runs = list(shown.folders)
    yield Step(
        "Check hashes, grades and scores",
        "Get this bundle's whole folder, as by cloning the repository that serves it: "
        f"{checksums.FILE} lists its files. Run all commands there. This one needs only Python "
        "3.11 or later. It came with the results, so read it first.",
        f"python3 -I -S {script.FILE}",
        [script.FILE],
    )
    yield Step(
        "Install harness",
        "harness is the Python program that graded these runs. Its version "
        f"{__version__} made this bundle, and any later one checks it too. Its distribution is "
        "named local-model-harness: a package that is named only harness is something else. It "
        "is not in this bundle, so get its source or a wheel from its project, or ask the "
        "publisher where theirs came from. In place of PATH, give the full path of that folder or "
        "file. Keep any virtual environment outside the bundle, where an added file is a finding.",
        f'python3 -m pip install "PATH[{"llama,sign" if signed else "llama"}]"',
    )
    unknown = {run.suite.rules_source: run for run in reversed(runs) if _needs_trust(run)}
    swept = any(tab.sweeps for tab in shown.tabs)
    but = " Only a replay checks a sweep's KL, and so its chart." if swept else ""
    yield Step(
        "Check prompts, statistics and the scores shown",
        f"This needs no model and no network.{but}{_code(shown)}",
        _verify(".", runs),
        sorted(f"{shown.folders[run]}/suite/{rules.FILE}" for run in unknown.values()),
    )
    if signed:
        text = "Get the publisher's public key from somewhere that you trust, not from here."
        command = _verify(".", runs, "--key KEY")
        yield Step("Check the signature", f"{SIGNED} {text}", command, [signing.FILE])
    else:
        text = "This bundle is not signed, so nothing shows who published it."
        yield Step("Check the signature", text)


def _replaying(shown: Publication) -> Step:
    text = (
        "A replay has the model answer again, and compares the answers. --sample draws so many "
        "records at random: leave it out to replay them all."
    )
    if any(tab.sweeps for tab in shown.tabs):
        text += " A sweep's replay takes all its levels, and measures any KL again."
    return Step("Replay the answers", text)


def _code(shown: Publication) -> str:
    suites = list(dict.fromkeys(run.info.suite for run in shown.folders if _needs_trust(run)))
    if not suites:
        return ""
    return (
        f" {_TRUST} runs the {rules.FILE} of {listed(suites)}, which is not harness's own code, so "
        "read that first. Without it, the check is only partial."
    )


def _needs_trust(run: Run) -> bool:
    source = run.suite.rules_source
    return source is not None and not is_bundled_code(source)


def replays(shown: Publication, tab: Tab) -> Iterator[Replay]:
    """Of its runs that have answers, and then of its sweeps."""
    for run, name in tab.names.items():
        if run.has_figures or run.info.status == "stopped":
            promise, text, options = _replay(run)
            command = _verify(_place(shown, run), [run], _replay_flags(run), *options)
            weights = _weights(run.info.identity) if run.info.origin == "harness" else ""
            yield Replay(name, promise, _is_exact(run), f"{text} {weights}".strip(), command)
    for sweep in tab.sweeps:
        yield _sweep_replay(shown, tab, sweep)


def _sweep_replay(shown: Publication, tab: Tab, sweep: Sweep) -> Replay:
    runs = tab.levels(sweep)
    options = dict.fromkeys(option for run in runs for option in _replay(run)[2])
    text = "Its levels are among the runs above."
    if all(level.bytes for level in sweep.levels):
        sizes = {level.weights: level.bytes or 0 for level in sweep.levels}
        text += f" Their weights are {cells.memory(sum(sizes.values()))} in all."
    if files := [option for option in options if option.startswith("-m ")]:
        options = {option: None for option in options if option not in files} | {"-m FOLDER": None}
        needed = dict.fromkeys(_file(run) for run in runs if set(_replay(run)[2]) & set(files))
        text += f" In place of FOLDER, give one that holds {listed(list(needed))}."
        if len(needed) < len(runs):
            text += " The replay fetches or rebuilds any other weights."
    command = _verify(_sweep_place(shown, runs[0]), runs, _replay_flags(runs[0]), *options)
    weakest = next((run for run in runs if not _is_exact(run)), runs[0])
    name = f"The sweep of {shown.names[runs[0]]}"
    return Replay(name, _replay(weakest)[0], _is_exact(weakest), text, command)


def _file(run: Run) -> str:
    """What a replay cannot get for itself. A level is made again from its source."""
    source = ModelSpec.parse(model := run.info.identity.model)
    return f"the weights of {model}" if source.scheme else source.name


def _is_exact(run: Run) -> bool:
    return run.info.origin == "harness" and run.info.identity.arithmetic is Arithmetic.PORTABLE


def _replay(run: Run) -> tuple[str, str, list[str]]:
    """What to expect, why, and the options that it takes."""
    identity = run.info.identity
    source = ModelSpec.parse(identity.model)
    file = [] if source.scheme else ["-m FILE"]
    if run.info.origin == "elsewhere":
        text = "The text was produced elsewhere. In place of MODEL, name the model to try."
        return "may not repeat", text, ["-m MODEL"]
    if _is_exact(run):
        return "replays anywhere", "Every token and log-probability must repeat.", file
    if identity.arithmetic:
        text = (
            "It ran in llama.cpp's own arithmetic. On another machine, a replay can show only "
            "that each token is within rounding."
        )
        return "replays on a like machine", text, ["--allow-rounding", *file]
    if source.scheme == "python":
        text = "A function wrote it, and the bundle lacks its code. In place of MODEL, name it."
        return "may not repeat", text, ["-m MODEL"]
    text = "A server wrote it, and a server need not repeat itself."
    if identity.weights:
        text += " With its weights, a replay can show that each token is within rounding."
        return "may not repeat", text, ["--allow-rounding", "-m FILE"]
    text += f" It recorded no weights. In place of URL, give a server that has {source.name}."
    return "may not repeat", text, ["--host URL"]


def _weights(identity: Identity) -> str:
    """Where they come from, and how much that is."""
    source, size = ModelSpec.parse(identity.model), identity.weights_bytes
    if not identity.weights:
        return ""
    digest = f"SHA-256 {words.short_digest(identity.weights)}"
    facts = f"{cells.memory(size)}, {digest}" if size else digest
    if source.scheme == "ollama-store":
        return f"First get its weights ({facts}) with: ollama pull {source.name}"
    if source.scheme != "hf":
        made = f", or the file that they were made from, {source.name}" if source.level else ""
        return f"In place of FILE, give the weights of {identity.model} ({facts}){made}."
    commit = f"commit {identity.commit[:12]}" if identity.commit else "its latest commit"
    text = f"It gets the weights ({facts}) from {source.name} on the Hugging Face Hub, at {commit}."
    bits = re.search(r"Q(\d)", identity.quantization or "")
    if size and bits and "gguf" not in source.name.lower():
        # No level has fewer bits for a weight than its name says.
        whole = cells.memory(size * 16 // max(1, int(bits[1])))
        text += f" If that has them only at 16 bits, it downloads up to {whole} and quantizes it."
    return text


def _replay_flags(run: Run) -> str:
    records = sum(map(len, run.graded.values()))
    return f"--replay --sample {min(_SAMPLE, records)}"


def _place(shown: Publication, run: Run) -> str:
    return _quoted(run.folder) if shown.private else shown.folders[run] or "RUN"


def _sweep_place(shown: Publication, run: Run) -> str:
    """Of the sweep that `run` lies in."""
    if shown.private:
        return _quoted(run.folder.parent)
    return (shown.folders[run] or "SWEEP/").rpartition("/")[0]


def _quoted(path: Path) -> str:
    return shlex.quote(path.absolute().as_posix())


def _verify(place: str, runs: Sequence[Run], *options: str) -> str:
    trust = [_TRUST] if any(map(_needs_trust, runs)) else []
    return " ".join(["harness verify", place, *options, *trust])
