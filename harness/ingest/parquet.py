"""Parquet, through pyarrow, a batch at a time. A row is what its line in JSON Lines would be."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

from harness.base import limits
from harness.base.errors import BadInput, Finding, import_extra
from harness.base.files import require_file
from harness.core.strict_json import JsonError, brief, check_value, loads
from harness.core.values import fold
from harness.ingest.source import Located
from harness.ingest.table import refuse_unusable

_BATCH_ROWS = 256
_ROW_NUMBERS = re.compile(r"__index_level_\d+__")  # pandas adds them unasked
# As Arrow names them. The types of JSON, and two that have one obvious spelling in it.
_AS_IN_JSON = re.compile(r"null|bool|u?int\d+|double|(?:large_)?string(?:_view)?")
_RESPELLED = {"float", "date32[day]"}


def parquet_records(path: Path, ignore: list[str]) -> Located:
    with _opened(path) as file:
        ignored = set(map(fold, ignore))
        types = {name: kind for name, kind in _types(file).items() if fold(name) not in ignored}
        if foreign := _foreign(types):
            name, kind = next(iter(foreign.items()))
            raise BadInput(
                f"{path}: the column {brief(name, 60)} holds {kind}, which is not JSON data. "
                f"Store it as text, or leave it out in suite.toml: [cases] ignore = "
                f"{brief(list(foreign), 200)}"
            )
        respelled = [name for name, kind in types.items() if _RESPELLED & set(_leaves(kind))]
        for number, row in enumerate(_rows(file, list(types), path), 1):
            place = f"{path.name}, row {number}"
            row |= {name: _respelled(row[name], types[name]) for name in respelled}
            try:
                for name in row:
                    check_value(row[name])
            except JsonError as error:
                yield place, Finding(place, f"column {brief(name, 60)}: {error}")
            else:
                yield place, row


def foreign_columns(path: Path) -> dict[str, str]:
    """The columns that are not JSON data, each with the type that it holds."""
    with _opened(path) as file:
        return _foreign(_types(file))


def label_names(path: Path, column: str) -> list[str]:
    """What the numbers in a column stand for, where the `datasets` library has stored that."""
    with _opened(path) as file, suppress(LookupError, TypeError, ValueError):
        stored = loads(file.schema_arrow.metadata[b"huggingface"].decode())
        return list(map(str, stored["info"]["features"][column]["names"]))
    return []


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_file(path, limits.TABLE_FILE_BYTES)
    parquet = import_extra("pyarrow.parquet", "parquet")
    import pyarrow

    with path.open("rb") as stream:
        try:
            file = parquet.ParquetFile(stream, page_checksum_verification=True)
            refuse_unusable(file.schema_arrow.names, str(path))
            yield file
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise BadInput(
                f"{path} is damaged, incomplete or not a Parquet file ({brief(str(error), 100)}). "
                "Download or write it again."
            ) from None


def _rows(file: Any, columns: list[str], path: Path) -> Iterator[dict[str, Any]]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    sizes = [group.total_byte_size for group in groups]
    if sum(sizes) > limits.TABLE_FILE_BYTES:
        _too_large(path)
    # One stored value can stand in every row, so the declared sizes bound only a single value.
    budget = limits.TABLE_FILE_BYTES
    count = min(_BATCH_ROWS, budget // max([1, *sizes]))
    for batch in file.iter_batches(count, columns=columns, use_threads=False):
        budget -= batch.nbytes
        if budget < 0:
            _too_large(path)
        yield from batch.to_pylist()


def _too_large(path: Path) -> NoReturn:
    most = limits.TABLE_FILE_BYTES // limits.MIB
    raise BadInput(f"{path} unpacks to more than the limit of {most} MiB. Split it.")


def _types(file: Any) -> dict[str, Any]:
    return {f.name: f.type for f in file.schema_arrow if not _ROW_NUMBERS.fullmatch(f.name)}


def _foreign(types: dict[str, Any]) -> dict[str, str]:
    return {
        name: leaf
        for name, kind in types.items()
        for leaf in _leaves(kind)
        if not (_AS_IN_JSON.fullmatch(leaf) or leaf in _RESPELLED)
    }


def _leaves(kind: Any) -> Iterator[str]:
    """The names of the types within lists and structs."""
    import pyarrow

    if pyarrow.types.is_map(kind):
        yield "a map"
    elif pyarrow.types.is_struct(kind):
        for member in kind:
            yield from _leaves(member.type)
    elif hasattr(kind, "value_type"):
        yield from _leaves(kind.value_type)
    else:
        yield str(kind)


def _respelled(value: Any, kind: Any) -> Any:
    """A date as ISO text, and a 32-bit 0.1 as 0.1, not as 0.10000000149."""
    if isinstance(value, dict):
        return {member.name: _respelled(value[member.name], member.type) for member in kind}
    if isinstance(value, list):
        return [_respelled(item, kind.value_type) for item in value]
    if isinstance(value, float) and str(kind) == "float":
        import pyarrow

        return float(pyarrow.scalar(value, kind).cast("string").as_py())
    return value.isoformat() if isinstance(value, date) else value
