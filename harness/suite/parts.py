"""The files that a suite's folder and a run's snapshot both have, beside their cases."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.base.documents import parse_json
from harness.base.errors import BadInput
from harness.base.files import Encodings, inside, read_text
from harness.core.ngrams import LANGUAGE_TABLES
from harness.schema.validation import usable_schema
from harness.suite.bundled import is_bundled_code
from harness.suite.config import SuiteConfig
from harness.suite.language_tables import published_tables, stored_tables
from harness.suite.model import Suite
from harness.suite.rules import FILE, Rules

_NO_INSTRUCTIONS = (
    "Write the task there: it is the system message. For a suite that has none, put "
    "instructions = false under [prompt] in suite.toml."
)


@dataclass(frozen=True)
class Parts:
    folder: Path
    encodings: Encodings | None = None  # None for a snapshot, which is UTF-8
    trust_code: bool = False
    download: bool = False

    def read(self, path: Path) -> str:
        return self.encodings.read(path) if self.encodings else read_text(path)

    @cached_property
    def rules_source(self) -> str | None:
        return self._optional(FILE)

    @cached_property
    def rules(self) -> Rules | None:
        """Only code that is trusted or bundled runs."""
        source = self.rules_source
        if source is not None and (self.trust_code or is_bundled_code(source)):
            return Rules(source)
        return None

    def suite(self, config: SuiteConfig, **fields: Any) -> Suite:
        return Suite(
            config=config,
            instructions=self._instructions(config),
            template=self._template(config),
            rules_source=self.rules_source,
            rules=self.rules,
            language_tables=self._language_tables(config),
            folder=self.folder,
            **fields,
        )

    def schema(self, config: SuiteConfig, *, as_stored: bool) -> dict[str, Any] | None:
        text = self._optional("schema.json") if config.takes("schema") else None
        where = str(self.folder / "schema.json")
        schema: dict[str, Any] | None = None
        if text is not None:
            schema = usable_schema(parse_json(text, where), where, as_stored=as_stored)
        asked = sorted(field for step in config.prompt.steps for field in step.fields)
        fields = sorted((schema or {}).get("properties", ()))
        if config.prompt.steps and not (asked and asked == fields):
            raise BadInput(
                f"The steps in suite.toml must ask for each field of {where} exactly once."
            )
        return schema

    def _instructions(self, config: SuiteConfig) -> str:
        if (name := config.prompt.instructions) is False or not config.takes("instructions"):
            return ""
        if not (path := inside(self.folder, name)).exists():
            raise BadInput(f"{path} does not exist. {_NO_INSTRUCTIONS}")
        return clean_instructions(self.read(path), name)

    def _template(self, config: SuiteConfig) -> str | None:
        if config.prompt.template:
            return self.read(inside(self.folder, config.prompt.template))
        return None if config.prompt.conversation else self._optional("prompt.j2")

    def _language_tables(self, config: SuiteConfig) -> dict[str, Any] | None:
        if not config.grading.languages:
            return None
        if config.resolved:
            return stored_tables(inside(self.folder, LANGUAGE_TABLES))
        return published_tables(download=self.download)

    def _optional(self, name: str) -> str | None:
        path = inside(self.folder, name)
        return self.read(path) if path.exists() or path.is_symlink() else None


def clean_instructions(text: str, where: str) -> str:
    """Editors differ in the blank space that they leave around a text, so it is not content."""
    if not text.strip():
        raise BadInput(f"{where} is empty. {_NO_INSTRUCTIONS}")
    return text.rstrip().lstrip("\n\ufeff")
