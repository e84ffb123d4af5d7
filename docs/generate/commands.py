"""Each command, from its help."""

from collections import Counter
from collections.abc import Iterator

import click

from docs.generate.descriptions import described, names, table
from harness.cli import main

_SHARED_BY = 4  # an option that so many commands have alike is described once


def page() -> Iterator[str]:
    top = click.Context(main, info_name="harness", terminal_width=100, max_content_width=100)
    options = {name: _options(command, top) for name, command in main.commands.items()}
    uses = Counter(option for each in options.values() for option in each)
    shared = [option for option, count in uses.items() if count >= _SHARED_BY]

    yield "# Commands"
    yield from _paragraphs(described(main.help, "harness", "a docstring"))
    yield table(
        ["command", "does"],
        (
            [f"[`{name}`](#{name})", command.get_short_help_str(200)]
            for name, command in main.commands.items()
        ),
    )
    for name, command in main.commands.items():
        usage = command.collect_usage_pieces(click.Context(command))
        yield f"## {name}"
        yield f"`{' '.join(['harness', name, *usage[1:]])}`"
        yield from _paragraphs(described(command.help, f"harness {name}", "a docstring"))
        if own := [option for option in options[name] if option not in shared]:
            yield _table(own)
        if common := [option[0].split()[0] for option in options[name] if option in shared]:
            yield f"[Shared options](#shared-options): {names(c.rstrip(',') for c in common)}."
    yield "## Shared options"
    yield _table(shared)
    yield "## Environment"
    yield from _paragraphs(described(main.epilog, "The environment", "an epilog"))
    yield "[Installing](../installing.md#from-source) has those that act on a build."


def _options(command: click.Command, context: click.Context) -> list[tuple[str, str]]:
    found = []
    for option in (param for param in command.params if isinstance(param, click.Option)):
        text = described(option.help, f"harness {command.name} {option.opts[-1]}", "a help text")
        if record := option.get_help_record(context):
            marks = [" Required."] if option.required else []
            marks += [" It can be repeated."] if option.multiple and "epeat" not in text else []
            found.append((record[0], "".join([text, *marks])))
    return found


def _table(options: list[tuple[str, str]]) -> str:
    return table(["option", "does"], ([f"`{spelt}`", text] for spelt, text in options))


def _paragraphs(text: str) -> Iterator[str]:
    """click leaves the lines of a paragraph that opens with a backspace as they are."""
    for paragraph in text.split("\n\n"):
        if paragraph.startswith("\b"):
            yield f"```help{paragraph[1:].rstrip()}\n```"
        else:
            yield paragraph
