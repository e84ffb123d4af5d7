"""What every stored field declares: how `verify` knows it, and since which format it exists.

Invariants:
- A field is recomputed, replayed or taken on trust. A class with any other field cannot be defined.
- A field that came after format 1 is marked `Since`, and is left out while it has its default. So
  it adds nothing to an older document, or to a digest of one.
- A document names the oldest format that can hold it, and is read as that format.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic.fields import FieldInfo

from harness.base.documents import Model
from harness.base.errors import BadInput, NewerFormat


class Basis(Enum):
    RECOMPUTED = auto()  # from the other files, with no model
    REPLAYED = auto()  # on trust until a replay gives it again
    TRUSTED = auto()  # nothing can show it


_T = TypeVar("_T")
Recomputed = Annotated[_T, Basis.RECOMPUTED]
Replayed = Annotated[_T, Basis.REPLAYED]
Trusted = Annotated[_T, Basis.TRUSTED]


@dataclass(frozen=True)
class Since:
    format: int


class Stored(Model):
    """Each field has a basis, or holds other `Stored` models, whose fields have theirs."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        for name, field in cls.model_fields.items():
            if not (_mark(field, Basis) or _inner(field.annotation)):
                raise TypeError(f"{cls.__name__}.{name} must be Recomputed, Replayed or Trusted.")
            if _mark(field, Since) and not field.is_required():
                field.exclude_if = lambda value, off=field.default: value == off

    @classmethod
    def bases(cls) -> Iterator[tuple[str, Basis]]:
        """The dotted name and the basis of each field, those of inner models included."""
        for name, field in cls.model_fields.items():
            if basis := _mark(field, Basis):
                yield name, basis
            elif inner := _inner(field.annotation):
                yield from ((f"{name}.{path}", basis) for path, basis in inner[0].bases())

    @classmethod
    def on_trust(cls) -> list[str]:
        """The fields that nothing has shown before a replay."""
        return [name for name, basis in cls.bases() if basis is not Basis.RECOMPUTED]


def _mark(field: FieldInfo, kind: type[_T]) -> _T | None:
    return next((mark for mark in field.metadata if isinstance(mark, kind)), None)


def _inner(annotation: Any) -> tuple[type[Stored], bool] | None:
    """The stored model in a field's type, and whether the field holds many of them."""
    if isinstance(annotation, type) and issubclass(annotation, Stored):
        return annotation, False
    within = next(filter(None, map(_inner, get_args(annotation))), None)
    return within and (within[0], within[1] or get_origin(annotation) in (list, dict))


class Document(Stored):
    """A whole file of JSON."""

    format: Recomputed[int]

    @classmethod
    def new(cls, **fields: Any) -> Self:
        draft = cls(format=1, **fields)
        return draft.but(format=draft._oldest_format())

    @classmethod
    def parse(cls, data: Any, where: str) -> Self:
        """Read any format up to today's. Fields that it lacked get their defaults."""
        cls.format_of(data, where)
        document = super().parse(data, where)
        if (oldest := document._oldest_format()) != document.format:
            raise BadInput(f"{where} says format {document.format}, but its keys are of {oldest}.")
        return document

    @classmethod
    def format_of(cls, data: Any, where: str) -> int:
        """The format that `data` names; today's if it names none. Refuses a later one."""
        newest = 1
        while _newer(cls, newest):
            newest += 1
        named = data.get("format") if isinstance(data, dict) else None
        if isinstance(named, int) and named > newest:
            raise NewerFormat(
                f"{where} has format {named}, and this harness reads up to format {newest}. "
                "Upgrade harness."
            )
        return named if isinstance(named, int) and named > 0 else newest

    def as_of(self, format: int) -> dict[str, Any]:
        """As JSON data, with the fields that this format had."""
        return self.plain(_newer(type(self), format)) | {"format": format}

    def _oldest_format(self) -> int:
        format = 1
        while (newer := _newer(type(self), format)) and self.plain(newer) != self.plain():
            format += 1
        return format


@cache
def _newer(model: type[Stored], format: int) -> dict[str, Any]:
    """The fields that came after `format`, in the form of pydantic's `exclude`."""
    found: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        since, inner = _mark(field, Since), _inner(field.annotation)
        if since and since.format > format:
            found[name] = True
        elif inner and (within := _newer(inner[0], format)):
            found[name] = {"__all__": within} if inner[1] else within
    return found
