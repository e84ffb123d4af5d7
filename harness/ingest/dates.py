"""A date in a field whose schema has "format": "date", however a spreadsheet has rewritten it."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime

from harness.base.documents import brief

# Not strptime's %b, which follows the machine's locale.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MIDNIGHT = r"(?:[ t]0?0:00(?::00)?)?"
_YEAR_FIRST = re.compile(r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)" + _MIDNIGHT)
_DAY_FIRST = re.compile(r"(?P<d>\d\d?)[-/. ]+(?P<m>\d\d?|[a-z]+)[-/., ]+(?P<y>\d{4})" + _MIDNIGHT)
_MONTH_FIRST = re.compile(r"(?P<m>\d\d?|[a-z]+)[-/. ]+(?P<d>\d\d?)[-/., ]+(?P<y>\d{4})" + _MIDNIGHT)


def iso_date(text: str, date_format: str | None) -> str:
    """The one date that `text` can mean, as YYYY-MM-DD. Raises ValueError for none or two."""
    if date_format:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, date_format).date().isoformat()
    word = unicodedata.normalize("NFKC", text).lower()
    patterns = [_YEAR_FIRST] if date_format else [_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST]
    readings = set()
    for match in filter(None, (pattern.fullmatch(word) for pattern in patterns)):
        with suppress(ValueError):
            month = int(match["m"]) if match["m"].isdigit() else _MONTHS.index(match["m"][:3]) + 1
            readings.add(date(int(match["y"]), month, int(match["d"])).isoformat())
    if len(readings) == 1:
        return readings.pop()
    problem = f"could be {' or '.join(sorted(readings))}" if readings else "is not a date"
    if date_format:
        raise ValueError(f'{brief(text, 60)} {problem} with date_format = "{date_format}"')
    raise ValueError(
        f"{brief(text, 60)} {problem}. Write it as YYYY-MM-DD, or give its form in suite.toml: "
        '[cases] date_format = "%d/%m/%Y"'
    )
