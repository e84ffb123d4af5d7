"""Every Eval Ever's own validator, which also checks paths and the links between files."""

import json
from contextlib import redirect_stdout
from pathlib import Path

from every_eval_ever.validator.validate import main

with Path("report.json").open("w", encoding="utf-8") as report, redirect_stdout(report):
    main(["--format", "json", *json.loads(Path("orders.json").read_bytes())])
