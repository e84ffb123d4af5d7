"""Upper bounds on what is read. Each is far above real use; docs/reference/formats.md lists them.

Those of JSON and of a reply are in core/, since a bundle's verify.py holds to them too.
"""

MIB = 1024 * 1024

TEXT_FILE_BYTES = 16 * MIB  # instructions, schema, suite.toml, rules, template, run.json
TABLE_FILE_BYTES = 1024 * MIB  # cases and responses that are read line by line
DOCUMENT_BYTES = 128 * MIB  # files parsed whole: manifests, JSON, YAML, unpacked workbooks
UNPACK_RATIO = 100  # of a workbook
LINE_BYTES = 64 * MIB  # one line of a file, such as a record
CASE_BYTES = 16 * MIB
PROMPT_CHARS = 16 * MIB
CASES = 400_000
COLUMNS = 1000
FAULTY_ROWS = 1000  # after which reading stops
MATCH_SECONDS = 10  # of processor time, for a regular expression or a schema on one value
