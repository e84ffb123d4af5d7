"""Time harness, lm-eval and Inspect on a loopback server that answers at once.

Run it from the repository's root as `python -m benchmarks.overhead`.
"""

import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import click

from benchmarks.commands import (
    HARNESS,
    HEADER,
    INSTRUCTIONS,
    Cost,
    cases,
    cells,
    cost_of,
    median_seconds,
    write_lines,
    write_suite,
)
from tests.support.servers import always, scripted_server

_PROGRAM = click.Path(exists=True, dir_okay=False, path_type=Path)
_HELP_ROUNDS = 15
_LM_EVAL_TASK = {
    "task": "sums",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "peers.jsonl"}},
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "input",
    "doc_to_target": "target",
    "generation_kwargs": {"until": [], "max_gen_toks": 256, "temperature": 0},
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}
_INSPECT_TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

@task
def sums():
    solver = [system_message({INSTRUCTIONS!r}), generate()]
    return Task(dataset=json_dataset("peers.jsonl"), solver=solver, scorer=match("exact"))
"""


@click.command(help=__doc__)
@click.option("--lm-eval", type=_PROGRAM, help="The program, installed as lm-eval[api].")
@click.option("--inspect", type=_PROGRAM, help="The program, installed with the openai package.")
@click.option("--earlier", type=_PROGRAM, help="The program of another version of harness.")
@click.option("--cases", "count", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(lm_eval, inspect, earlier, count, rounds):
    answer, asked = always('{"total": 2, "even": true}'), set()

    def count_and_answer(call):
        if call.body and "invoice" in (question := call.body["messages"][-1]["content"]):
            asked.add(question)
        return answer(call)

    costs: dict[str, list[Cost]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, scripted_server(count_and_answer) as url:
        folder = Path(scratch)
        _write_tasks(folder, count)
        commands, env = _commands(url, lm_eval, inspect), _environment(folder, url)
        if earlier:
            commands["earlier"] = [earlier.absolute(), *commands["harness"][1:]]
        for command in commands.values():  # fills the caches of bytecode and data sets
            cost_of(*command, "--limit", 2, folder=folder, env=env)
            shutil.rmtree(folder / "out")
        for number in range(rounds):
            start = number % len(commands)
            for name in [*commands][start:] + [*commands][:start]:
                asked.clear()
                costs[name].append(cost_of(*commands[name], folder=folder, env=env))
                assert len(asked) == count, f"{name} asked {len(asked)} of {count} cases"
                shutil.rmtree(folder / "out")
                click.echo(f"round {number + 1}, {name}: {costs[name][-1]}", err=True)
        _print_table(f"{count:,} cases", costs)

        programs = {"harness": HARNESS, "lm-eval": lm_eval, "earlier": earlier}
        costs.clear()
        for _ in range(_HELP_ROUNDS):
            for name in filter(programs.get, programs):
                costs[name].append(cost_of(programs[name].absolute(), "--help", folder=folder))
        # A child starts with this process's peak memory, which is more than --help uses.
        times = (f"{name} {median_seconds(runs):.3f} s" for name, runs in costs.items())
        click.echo(f"\n--help, median of {_HELP_ROUNDS}: {', '.join(times)}")


def _write_tasks(folder: Path, count: int) -> None:
    write_suite(folder / "suite", count)
    rows = ({"input": c["input"], "target": json.dumps(c["expected"])} for c in cases(count))
    write_lines(folder / "peers.jsonl", rows)
    (folder / "tasks").mkdir()
    (folder / "tasks" / "sums.yaml").write_text(json.dumps(_LM_EVAL_TASK), encoding="utf-8")
    (folder / "sums.py").write_text(_INSPECT_TASK, encoding="utf-8")


def _commands(url: str, lm_eval: Path | None, inspect: Path | None) -> dict[str, list[object]]:
    """Each keeps every response under out/."""
    commands = {"harness": [HARNESS, *f"run suite -m openai:mock --host {url} --out out".split()]}
    for name, at_once in (("lm-eval", 1), ("lm-eval, 8 at once", 8)) if lm_eval else ():
        model = f"model=mock,base_url={url}/v1/chat/completions,num_concurrent={at_once}"
        line = (
            f"run --model local-chat-completions --model_args {model} --apply_chat_template "
            "--tasks tasks/sums.yaml --log_samples --output_path out --system_instruction"
        )
        commands[name] = [lm_eval.absolute(), *line.split(), INSTRUCTIONS]
    if inspect:
        line = "eval sums.py --model openai-api/mock/mock --display none --log-dir out"
        commands["Inspect"] = [inspect.absolute(), *line.split()]
    return commands


def _environment(folder: Path, url: str) -> dict[str, str]:
    """Caches go to the scratch folder, and no traffic goes beyond the server."""
    return {
        **dict.fromkeys(("HF_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"), str(folder / "cache")),
        **dict.fromkeys(("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"), "1"),
        **dict.fromkeys(("OPENAI_API_KEY", "MOCK_API_KEY"), "none"),
        **dict.fromkeys(("HTTPS_PROXY", "https_proxy"), url),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        "MOCK_BASE_URL": f"{url}/v1",
    }


def _print_table(title: str, costs: dict[str, list[Cost]]) -> None:
    click.echo(f"| {title} {HEADER} ratio |\n|---|{'--:|' * 5}")
    for name, runs in costs.items():
        ratio = median_seconds(runs) / median_seconds(costs["harness"])
        click.echo(f"| {name} {cells(runs)} {ratio:.2f}x |")


if __name__ == "__main__":
    main()
