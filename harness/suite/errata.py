"""A suite's `version`, and its [[errata]]."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.base.documents import Model
from harness.core.errata import frozen_erratum


def _as_text(value: Any) -> Any:
    """People write a number without quotes."""
    return str(value) if type(value) in (int, float) else value


def _numbered(name: str) -> str:
    if not (re.fullmatch(r"\w[\w.+-]{0,39}", name) and re.search("[0-9]", name)):
        raise ValueError('it should be a word with a number that orders it, such as "2" or "1.1"')
    return name


def _said(reason: str) -> str:
    if not reason.strip():
        raise ValueError("it should say why the change was made")
    return " ".join(reason.split())


def _one_for_each_case(errata: Any) -> Any:
    errata = [errata] if isinstance(errata, dict) else errata
    if not isinstance(errata, list):
        return errata
    single = []
    for erratum in errata:
        cases = erratum.get("case") if isinstance(erratum, dict) else None
        several = isinstance(cases, list) and cases
        single += [erratum | {"case": case} for case in several] if several else [erratum]
    return single


VersionName = Annotated[str, BeforeValidator(_as_text), AfterValidator(_numbered)]


class Erratum(Model):
    """The reason for a change since the version before. Keep those of earlier versions."""

    case: Annotated[str, BeforeValidator(_as_text), Field(min_length=1)] | None = None
    """The id of the case that was changed, removed or added, or a list of ids."""
    part: Literal["prompt", "grading", "settings"] | None = None
    """In place of `case`: the suite's `prompt`, its `grading` with the schema, or its `settings`.
    """
    reason: Annotated[str, Field(max_length=2000), AfterValidator(_said)] | None = None
    """Why. It never reaches a model, and a sealed manifest holds only its digest."""
    salt: str | None = None
    """Set by the harness in a sealed suite's snapshot."""
    digest: str | None = None
    """Set by the harness in a sealed manifest, in place of the reason."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.case is None) == (self.part is None):
            raise ValueError('it needs either a case, or part = "prompt", "grading" or "settings"')
        if (self.reason is None) == (self.digest is None) or (self.salt and self.digest):
            raise ValueError("it needs a reason, which says why the change was made")
        return self

    def frozen(self) -> "Erratum":
        return Erratum(**frozen_erratum(self.plain()))


Errata = Annotated[list[Erratum], BeforeValidator(_one_for_each_case)]
