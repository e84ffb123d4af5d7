"""Which module reads a file, by the end of its name."""

from harness.base.errors import BadInput
from harness.ingest.delimited import delimited_records
from harness.ingest.json_files import json_records
from harness.ingest.source import Located, TableFile
from harness.ingest.totals import without_totals

SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx", ".json", ".yaml", ".yml", ".parquet")
WORKBOOKS = (".xlsx", ".xlsm")
DELIMITED = (".csv", ".tsv", ".txt")
TABLES = (*DELIMITED, *WORKBOOKS)  # which may lack a header
PARQUET = (".parquet", ".pq")


def read_records(file: TableFile) -> Located:
    """(place, record or a Finding) for each row."""
    return without_totals(_records(file), file)


def _records(file: TableFile) -> Located:
    suffix = file.path.suffix.lower()
    if suffix in (".jsonl", ".ndjson", ".json"):
        return json_records(file)
    if suffix in DELIMITED:
        return delimited_records(file)
    if suffix in (".yaml", ".yml"):
        from harness.ingest.yaml_files import yaml_records

        return yaml_records(file)
    if suffix in WORKBOOKS:
        from harness.ingest.workbook import workbook_records

        return workbook_records(file)
    if suffix in PARQUET:
        from harness.ingest.parquet import parquet_records

        return parquet_records(file.path, file.source.ignore)
    endings = ", ".join(SUFFIXES)
    raise BadInput(f"{file.path} is not a kind of file that holds cases. Save it as {endings}.")
