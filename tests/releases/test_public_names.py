"""A program written against a release keeps working: its names, flags and keys are all there."""

import inspect
import json
import shutil

import click
import pytest

from harness import api
from harness.cli import main
from tests.releases.test_samples import RELEASE
from tests.support.commands import read_json
from tests.support.servers import free_port

PUBLIC = read_json(RELEASE / "public.json")


def keys_of(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    members = value.items() if isinstance(value, dict) else ()
    return {key for k, item in members for key in (prefix + k, *keys_of(item, f"{prefix}{k}."))}


@pytest.mark.parametrize("name", PUBLIC["functions"])
def test_a_function_takes_its_old_arguments_and_needs_no_new_one(name):
    today = [
        [p.name, p.kind.name.lower(), *([] if p.default is p.empty else [repr(p.default)])]
        for p in inspect.signature(getattr(api, name)).parameters.values()
    ]
    released = PUBLIC["functions"][name]
    today = [p[:2] if p[:2] in released else p for p in today]  # one may have become optional
    positional = [p for p in released if p[1] == "positional_or_keyword"]
    assert today[: len(positional)] == positional
    assert [p for p in released if p not in today] == []
    assert [p for p in today if p not in released and len(p) < 3 and p[1] != "var_keyword"] == []


def test_what_the_functions_return_has_its_old_attributes():
    assert {*PUBLIC["functions"], *PUBLIC["classes"]} <= set(api.__all__)
    run = api.Run(RELEASE / "runs/ollama")
    objects = {
        "run": run,
        "comparison": api.compare(run, RELEASE / "runs/imported"),
        "verification": api.verify(run.folder)[0],
        "finding": api.check("payment-verification")[0],
        "suite": api.load_suite("payment-verification"),
    }
    for kind, names in PUBLIC["attributes"].items():
        assert [name for name in names if not hasattr(objects[kind], name)] == []
    assert type(run.summary) is type(objects["comparison"].first.score) is dict
    assert set(PUBLIC["row"]) <= set(next(run.rows()))


@pytest.mark.parametrize("command", PUBLIC["flags"])
def test_a_command_has_its_old_flags(command):
    parameters = main.get_command(click.Context(main), command).params
    today = [o if o[0] == "-" else o.upper() for p in parameters for o in p.opts]
    released = PUBLIC["flags"][command]
    assert set(released) <= set(today)
    assert [o for o in today if o[0] != "-"] == [o for o in released if o[0] != "-"]


@pytest.mark.parametrize("command", PUBLIC["keys"])
def test_a_command_prints_its_old_keys(harness, tmp_path, monkeypatch, gguf, command):
    gguf("Q8_0")  # so that `list` has a model to show
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    printed = json.loads(harness(*command.split(), "--json", status=None).stdout)
    assert set(PUBLIC["keys"][command]) <= keys_of(printed)
