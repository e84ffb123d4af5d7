"""Options that several commands share. Each has the name of the argument of `api` that takes it."""

from collections.abc import Callable
from functools import reduce, wraps
from math import isfinite
from pathlib import Path
from typing import Any

import click

from harness.base.errors import BadInput
from harness.cli.output import Output
from harness.present.saving import FORMS, PICTURES, form_of

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(1)
_POSITIVE = click.FloatRange(0, 10**6, min_open=True)
_FORM = "A table, unless the name given to -o says otherwise."


def option(names: str, metavar: str, text: str, kind: Any = None, **more: Any) -> Decorator:
    return click.option(*names.split(), metavar=metavar, help=text, type=kind, **more)


def flag(names: str, text: str) -> Decorator:
    return click.option(*names.split(), is_flag=True, help=text)


def paths(metavar: str) -> Decorator:
    return click.argument("paths", metavar=metavar, nargs=-1, required=True, type=PATH)


def models(text: str, **more: Any) -> Decorator:
    return option("-m --model models", "MODEL", text, multiple=True, **more)


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, outer: outer(inner), decorators[::-1], command)


def _pairs(names: str, text: str, *, several: bool = False, form: str = "KEY=VALUE") -> Decorator:
    """KEY=VALUE, as often as wanted. With `several`, a key keeps all its values."""

    def split(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, Any]:
        found: dict[str, list[str]] = {}
        for key, equals, value in (pair.partition("=") for pair in pairs):
            if not equals:
                raise click.BadParameter(f"{key!r} is not {form}.")
            found.setdefault(key.strip(), []).append(value)
        return found if several else {key: values[-1] for key, values in found.items()}

    return option(names, form, text, multiple=True, callback=split)


def _gates(_: click.Context, __: click.Parameter, texts: list[str]) -> dict[str | None, float]:
    """A name may itself have an equals sign, and a number has none."""
    gates: dict[str | None, float] = {}
    for name, _equals, least in (text.rpartition("=") for text in texts):
        gates[name or None] = number = (click.FLOAT if name else click.FloatRange(0, 1))(least)
        if not isfinite(number):
            raise click.BadParameter(f"{least} is not a finite number.")
    return gates


as_json = flag("--json as_json", "Print JSON.")
names = _pairs(
    "--name names",
    "Call a model SHORT. MODEL is its full or short name, or the folder of one of its runs.",
    several=True,
    form="SHORT=MODEL",
)
details = flag("--details", "Print everything, and not only what fits on one screen.")
trust_code = flag("--trust-code", "Run a rules.py that is not a bundled one.")
trust_suite = click.option(
    "--trust-code", is_flag=True, default=None, help="Run a rules.py that came with results."
)
allow = option("--allow", "TEXT", "A home path or key that starts so may be public.", multiple=True)
host = option("--host", "URL", "The server of ollama: or openai:.")
threads = option("--threads", "N", "CPU threads.", click.IntRange(1, 1024))
sign = option("--sign", "KEY", "Sign it with this Ed25519 private key.", PATH)
max_size = option("--max-size", "SIZE", "Also name the best level of at most this size, as in 4GB.")
out = option("-o --out", "DIR", "Its folder (under results/).", PATH)
min_score = option(
    "--min-score",
    "[NAME=]RATE",
    "Exit with 1 if the score is below this; or a named check, measure or macro_f1.",
    multiple=True,
    callback=_gates,
)
shape = together(
    _pairs("--set settings", "Change a setting, such as temperature=0.7."),
    _pairs("--param params", "Set one of the suite's params."),
    option("--cases", "FILE", "Other cases, same rules.", PATH),
    _pairs("--where", "Only cases with this id, pair, family or meta value.", several=True),
    option("--limit", "N", "Only the first N cases.", COUNT),
    option("--sample", "N", "Only N cases, drawn by the seed; pairs stay whole.", COUNT),
    option("--stratify", "KEY", "Draw the sample in proportion by expected, family or a meta key."),
    option("--variant", "NAME", "One of the suite's [variants], base, or all."),
)
imatrix = option(
    "--imatrix", "FILE", "Quantize with this importance matrix, or with one from this text.", PATH
)
runtime = together(
    threads,
    host,
    option(
        "--concurrency", "N", "Requests at once. More can change answers.", click.IntRange(1, 256)
    ),
    option("--timeout", "SECONDS", "The longest wait for a reply (600).", _POSITIVE),
    option(
        "--memory",
        "GIB",
        "Memory budget of the in-process engine, weights included.",
        _POSITIVE,
        callback=lambda _, __, size: size and int(size * 2**30),
    ),
    option("--gpu-layers", "N", "Layers on the GPU (all, if any).", click.IntRange(0, 10**6)),
    option(
        "--arithmetic",
        "portable|llama.cpp",
        "In process: the same bits on every processor (the default on a CPU), or llama.cpp's own.",
        click.Choice(["portable", "llama.cpp"]),
    ),
    option(
        "--cache-type",
        "f16|q8_0|q4_0",
        "In process: how keys and values are stored (f16). A sweep takes several, with commas, "
        "and LEVEL=TYPE to run one level with a further type.",
        callback=lambda _, __, text: text and text.lower(),
    ),
    option("--cluster", "ADDRESS", "Run on the workers of a Dask scheduler."),
)


def suites(metavar: str = "SUITE|MANIFEST...", nargs: int = -1, *, many: bool = True) -> Decorator:
    """SUITE and its `shape` as one `suite`: if `many`, a list with an entry for each variant."""

    def decorate(command: Command) -> Command:
        @click.argument("suite", metavar=metavar, nargs=nargs, required=True)
        @shape
        @trust_suite
        @wraps(command)
        def with_suite(suite: Any, **others: Any) -> None:
            from harness.api import Shaping, load_suite, load_suites

            given = {key: others.pop(key) for key in Shaping.__annotations__}
            if many:
                suite = load_suites(suite, trust_code=others["trust_code"], **given)
            elif any(given.values()):
                suite = load_suite(suite, trust_code=others["trust_code"], **given)
            command(suite=suite, **others)

        return with_suite

    return decorate


suite = suites("SUITE|MANIFEST", 1, many=False)


def output(command: Command) -> Command:
    """--format, --json and -o, passed on as one `output`."""

    @click.option("--format", "form", type=click.Choice(list(FORMS.values())), help=_FORM)
    @as_json
    @option("-o --out", "FILE", "Write it to a file, in the form that its suffix says.", PATH)
    @wraps(command)
    def with_output(form: str | None, as_json: bool, out: Path | None, **others: Any) -> None:
        if as_json and form not in (None, "json"):
            raise BadInput(f"--json and --format {form} contradict each other. Give one.")
        asked = "json" if as_json else form
        found = form_of(out, asked, FORMS | PICTURES) if out else asked or "table"
        command(output=Output(found, out), **others)

    return with_output
