"""The seams at which another package adds to this one, each a group of entry points.

What is built in comes through the same seams. It is listed here and not in the package's metadata,
so that using it costs no search of all that is installed, and no package can take its name.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from harness.base.errors import BadInput


@dataclass(frozen=True)
class Seam:
    group: str
    built_in: dict[str, str]  # "module:attribute" by name, as an entry point has it

    def installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        found = entry_points(group=self.group)
        return {each.name: each.value for each in found if each.name not in self.built_in}

    def names(self) -> list[str]:
        return [*self.built_in, *sorted(self.installed())]

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self.installed()

    def load(self, name: str) -> Any:
        """Nothing is imported before it is chosen."""
        if name in self.built_in:
            return resolve_name(self.built_in[name])
        target = self.installed()[name]
        try:
            return resolve_name(target)
        except Exception as error:  # whatever another package's module raises
            raise BadInput(
                f"The plugin '{name}' ({target}, in {self.group}) cannot be loaded: {error}. "
                "Install its package again, or remove it."
            ) from error


# (ModelSpec, RuntimeOptions) -> Backend, by what a model's name has before its colon.
BACKENDS = Seam(
    "harness.backends",
    {
        "hf": "harness.backends.llama:open_llama",
        "ollama-store": "harness.backends.llama:open_llama",
        "ollama": "harness.backends.servers.ollama:OllamaBackend",
        "python": "harness.backends.function:FunctionBackend",
        "ollama-deployed": "harness.backends.servers.ollama.deployed:DeployedBackend",
        "openai": "harness.backends.servers.openai:open_server",
    },
)
# (address, opener) -> Backend, by the scheme of the address. Each worker calls the opener.
CLUSTERS = Seam("harness.clusters", {"tcp": "harness.backends.cluster:ClusterBackend"})
# (Suite, Manifest) -> the text of one file, in pieces.
SUITE_EXPORTERS = Seam(
    "harness.suite_exporters", {"kaggle": "harness.exchange.kaggle_export:task_file"}
)
# (Run, Path) -> the file that it wrote.
RUN_EXPORTERS = Seam(
    "harness.run_exporters",
    {"inspect": "harness.exchange.inspect_export:export", "eee": "harness.exchange.eee:export"},
)
# (ForeignFile, Suite) -> Log, or None for another tool's file.
IMPORTERS = Seam(
    "harness.importers",
    {"inspect": "harness.exchange.inspect_log:read", "kaggle": "harness.exchange.kaggle_run:read"},
)
# A package whose folder holds a suite.toml.
SUITES = Seam("harness.suites", {})


def installed_suites() -> dict[str, Path]:
    """The folder of each suite that another package brings. A broken one hides no other."""
    folders = {}
    for name, package in sorted(SUITES.installed().items()):
        try:
            spec = find_spec(package)
        except (ImportError, ValueError):
            continue
        if spec and spec.origin and Path(spec.origin).with_name("suite.toml").is_file():
            folders[name] = Path(spec.origin).parent.resolve()
    return folders
