import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from harness.api import load_suite
from harness.base import limits
from harness.base.errors import BadInput
from harness.ingest.formats import read_records
from harness.ingest.source import TableFile
from tests.support.tables import encode

ROWS = [
    {
        "id": f"c{n}",
        "input": {"code": f"00{n}", "tags": ["é"] * (n % 3), "size": n / 8, "ok": n % 2 == 0},
        "expected": "4.700",
        "family": None if n % 2 else "even",
    }
    for n in range(600)
]


def parquet(columns, **options):
    build = pyarrow.Table.from_pylist if isinstance(columns, list) else pyarrow.table
    pyarrow.parquet.write_table(build(columns), sink := pyarrow.BufferOutputStream(), **options)
    return sink.getvalue().to_pybytes()


def test_parquet_has_the_digest_of_its_json_lines_twin(sheets):
    twin = sheets.digest(encode(ROWS, "jsonl"), "jsonl")
    assert sheets.digest(parquet(ROWS, row_group_size=250), "parquet") == twin


def test_what_json_would_spell_in_one_way_is_read_so(sheets):
    columns = {
        "input.weights": pyarrow.array([[0.1]], pyarrow.list_(pyarrow.float32())),
        "input.day": [date(2024, 1, 31)],
        "expected": pyarrow.array(["yes"]).dictionary_encode(),
        "__index_level_0__": [7],
    }
    assert sheets.cases(parquet(columns), "parquet") == [
        {"id": "1", "input": {"weights": [0.1], "day": "2024-01-31"}, "expected": "yes"}
    ]


@pytest.mark.parametrize("value", [{"bytes": b"\x89PNG"}, Decimal("1.5"), datetime(2024, 1, 1)])
def test_a_column_that_is_not_json_data_is_refused_until_it_is_ignored(sheets, value):
    data = parquet({"input": ["Q"], "expected": ["a"], "odd": [value]})
    assert 'ignore = ["odd"]' in sheets.refusal(data, "parquet")
    assert len(sheets.cases(data, "parquet", options='ignore = ["odd"]')) == 1


def test_nan_is_refused_with_its_row_and_column(sheets):
    data = parquet({"input": ["Q", "R"], "expected": [1.0, float("nan")]})
    assert 'row 2: column "expected": nan is not a JSON number' in sheets.refusal(data, "parquet")


def test_a_damaged_file_is_refused_and_never_crashes(tmp_path):
    whole, rng = parquet(ROWS[:20], write_page_checksum=True), random.Random(0)
    path, refusals = tmp_path / "t.parquet", []
    for _ in range(150):
        data = bytearray(whole)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        try:
            list(read_records(TableFile(path)))
        except BadInput as error:
            refusals.append(str(error))
    assert refusals
    assert all(refusal.startswith(str(path)) for refusal in refusals)
    for data in (b"", whole[:-9], b"version 1\noid sha256:0\n"):
        path.write_bytes(data)
        with pytest.raises(BadInput, match="damaged, incomplete or not a Parquet file"):
            list(read_records(TableFile(path)))


def test_a_small_file_cannot_unpack_without_bound(sheets, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_FILE_BYTES", limits.MIB)
    data = parquet({"input": ["x" * 10_000] * 200, "expected": ["a"] * 200})
    assert "unpacks to more than the limit of 1 MiB" in sheets.refusal(data, "parquet")


def test_a_parquet_file_beside_other_cases_is_passed_over(sheets):
    folder = sheets.folder("input,expected\nQ,a\n")
    (folder / "cases.parquet").write_bytes(parquet(ROWS))
    assert [case.input for case in load_suite(folder).cases] == ["Q"]
