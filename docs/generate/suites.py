"""The bundled suites, from their own folders."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from docs.generate.descriptions import described, table
from harness.api import list_suites
from harness.suite.bundled import bundled_suites
from harness.suite.configure import written_config


def page() -> Iterator[str]:
    folders = bundled_suites()
    sizes = {suite["name"]: suite["cases"] for suite in list_suites()}
    own, published = [], []
    for name, folder in folders.items():
        config = written_config(folder)
        about = described(config.description, name, "one in its suite.toml")
        size = f"{sizes[name]:,}" if sizes[name] else "yours"
        has_page = (folder / "README.md").exists()
        title = f"[`{name}`](../../fixtures/{name}/README.md)" if has_page else f"`{name}`"
        if rows := config.dataset:
            how = ", ".join([config.settings.method, *config.grading.score])
            published.append([title, size, about, how, rows.name, rows.licence, rows.credit])
        else:
            own.append([title, size, about])

    yield "# Bundled suites"
    yield "These run by name, as in `harness run message-routing`."
    yield "## Our own"
    yield (
        "Their cases are fictional, and are model-labelled or generated. Each link leads to the "
        "suite's rules and checks, and to what it cannot show."
    )
    yield table(["suite", "cases", "task"], own)
    yield "## Standard benchmarks"
    yield "Their rows are other people's, and are downloaded at first use."
    yield table(["suite", "rows", "task", "method", "from", "licence", "credit"], published)
    yield "## Params"
    yield "`--param KEY=VALUE` changes one, and gives another manifest. A list takes commas."
    yield table(
        ["suite", "param", "default", "meaning"],
        (row for folder in folders.values() for row in _params(folder)),
    )
    yield "## Labels"
    yield "These are the names that a report gives to the ways in which an answer failed."
    yield table(
        ["suite", "label", "the answer"],
        (
            [f"`{name}`", f"`{label}`", meaning]
            for name, folder in folders.items()
            for file in folder.glob("labels.toml")
            for label, meaning in tomllib.loads(file.read_text("utf-8")).items()
        ),
    )


def _params(folder: Path) -> Iterator[list[str]]:
    params = tomlkit.parse((folder / "suite.toml").read_text("utf-8")).get("params", {})
    for name in params:
        item = params.item(name)
        comment = item.trivia.comment.lstrip("# ")
        meaning = described(comment, f"The param {name} of {folder.name}", "a comment on its line")
        yield [f"`{folder.name}`", f"`{name}`", f"`{json.dumps(item.unwrap())}`", meaning]
