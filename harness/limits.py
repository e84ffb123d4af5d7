"""Upper bounds on what is read. Each is far above real use; docs/limits.md lists them."""

MIB = 1024 * 1024

TEXT_FILE_BYTES = 16 * MIB  # instructions, schema, suite.toml, rules, template, run.json
TABLE_FILE_BYTES = 1024 * MIB  # cases and responses that are read line by line
DOCUMENT_BYTES = 128 * MIB  # files parsed whole: manifests, JSON, YAML, unpacked workbooks
LINE_BYTES = 64 * MIB  # one case or one record
RESPONSE_CHARS = 4 * MIB
PROMPT_CHARS = 16 * MIB
NESTING = 64
NUMBER_DIGITS = 1000
CASES = 400_000
