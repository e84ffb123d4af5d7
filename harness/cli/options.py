"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

PATH = click.Path(path_type=Path)
MODEL_HELP = "FILE.gguf, hf:ORG/REPO:QUANT, FOLDER:QUANT, ollama:NAME or openai:NAME."

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
host_option = click.option("--host", metavar="URL", help="The server of ollama: or openai:.")
threads_option = click.option(
    "--threads", type=click.IntRange(1, 1024), metavar="N", help="CPU threads."
)
sign_option = click.option(
    "--sign", type=PATH, metavar="KEY", help="Sign it with this Ed25519 private key."
)
min_score_option = click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="RATE",
    help="Exit with 1 if a score is below this rate, from 0 to 1.",
)


def suite_argument(*, manifest: bool = False, loaded: bool = True) -> Callable[[Command], Command]:
    """SUITE and the options that shape its manifest, passed on as one `suite`.

    That is a loaded suite; or the name as it was typed, where it may be a `manifest` and nothing
    shapes it. If it is not to be `loaded`, the options are passed on beside the name, as `shape`.
    """

    def decorate(command: Command) -> Command:
        @click.argument("suite", metavar="SUITE|MANIFEST" if manifest else "SUITE")
        @_pairs_option("--set", "settings", "Change a setting, such as temperature=0.7.")
        @_pairs_option("--param", "params", "Set one of the suite's params.")
        @click.option("--cases", type=PATH, metavar="FILE", help="Other cases, same rules.")
        @_pairs_option("--where", "where", "Only cases with this id, pair, family or meta value.")
        @click.option(
            "--limit", type=click.IntRange(1), metavar="N", help="Only the first N cases."
        )
        @wraps(command)
        def with_suite(suite: str, **options: Any) -> None:
            from harness.api import load_suite

            shape = {key: options.pop(key) for key in ("settings", "params", "cases", "limit")}
            shape |= {
                "where": {},
                "settings": dict(shape["settings"]),
                "params": dict(shape["params"]),
            }
            for key, value in options.pop("where"):
                shape["where"].setdefault(key, []).append(value)
            if not loaded:
                command(suite=suite, shape=shape, **options)
            elif manifest and not any(shape.values()):
                command(suite=suite, **options)
            else:
                command(suite=load_suite(suite, **shape), **options)

        return with_suite

    return decorate


def runtime_options(command: Command) -> Command:
    """Where and how fast a model runs, passed on as one `runtime`."""

    @threads_option
    @host_option
    @click.option(
        "--concurrency",
        type=click.IntRange(1, 256),
        default=1,
        metavar="N",
        help="Requests to a server at once. More than one can change answers.",
    )
    @click.option(
        "--timeout",
        type=click.FloatRange(0, 10**6, min_open=True),
        default=600.0,
        metavar="SECONDS",
        help="How long one request to a server may take (600).",
    )
    @click.option(
        "--memory",
        type=click.FloatRange(0, 10**6, min_open=True),
        metavar="GIB",
        help="Memory budget of the in-process engine, weights included.",
    )
    @click.option(
        "--gpu-layers",
        type=click.IntRange(0, 10**6),
        metavar="N",
        help="Layers on the GPU (all, if the build has one).",
    )
    @click.option("--cluster", metavar="ADDRESS", help="Run on the workers of a Dask scheduler.")
    @wraps(command)
    def with_runtime(memory: float | None, **options: Any) -> None:
        names = ("threads", "host", "concurrency", "timeout", "gpu_layers", "cluster")
        runtime = {name: options.pop(name) for name in names}
        command(runtime=runtime | {"memory": memory and int(memory * 2**30)}, **options)

    return with_runtime


def _pairs_option(flag: str, name: str, text: str) -> Callable[[Command], Command]:
    def split(_: click.Context, __: click.Parameter, pairs: list[str]) -> list[tuple[str, str]]:
        for pair in pairs:
            if "=" not in pair:
                raise click.BadParameter(f"{pair!r} is not KEY=VALUE.")
        return [(key.strip(), value) for key, value in (pair.split("=", 1) for pair in pairs)]

    return click.option(flag, name, multiple=True, metavar="KEY=VALUE", callback=split, help=text)
