"""A command line that does not parse is answered with one that does."""

import click

EXAMPLES = {
    "init": "my-suite --from cases.csv",
    "check": "my-suite",
    "freeze": "my-suite",
    "run": "my-suite -m model.gguf",
    "grade": "my-suite --responses outputs.jsonl --name my-model",
    "sweep": "my-suite -m model-f16.gguf",
    "report": "results",
    "show": "results/my-suite",
    "compare": "results/first results/second",
    "review": "results/my-suite",
    "explore": "results",
    "verify": "results",
    "publish": "results -o site",
    "export": "results --to inspect -o logs",
    "import": "my-suite log.eval",
}
_AS_OPTIONS = {"help": "--help", "version": "--version"}


def respelled(arguments: list[str]) -> list[str]:
    """`help run` and `version`, as other tools have them."""
    if arguments and arguments[0] in _AS_OPTIONS:
        return [*arguments[1:2], _AS_OPTIONS[arguments[0]]]
    return arguments


def explained(error: click.UsageError) -> click.UsageError:
    if not (error.ctx and (advice := _advice(error, error.ctx.command))):
        return error
    return click.UsageError(f"{error.format_message()}\n{advice}", error.ctx)


def _advice(error: click.UsageError, command: click.Command) -> str | None:
    if isinstance(error, click.NoSuchOption):
        from harness.base.generation import Settings

        key = error.option_name.lstrip("-").replace("-", "_")
        takes_settings = any(parameter.name == "settings" for parameter in command.params)
        if takes_settings and key in Settings.model_fields:
            return f"It is a setting: --set {key}=VALUE"
        return None
    of_its_shape = isinstance(error, click.MissingParameter) or type(error) is click.UsageError
    if of_its_shape and command.name in EXAMPLES:
        return f"For example: harness {command.name} {EXAMPLES[command.name]}"
    return None
