"""A field that differs from the expected one, as the page shows it."""

from harness.analysis.views import View
from harness.core.strict_json import Spelled, dumps
from harness.core.values import exact_key

_LONG_LISTS = 12  # items in both together; beyond this, only what one side lacks is spelled out


def shown_difference(difference: View) -> View:
    """A side that lacks the field lacks its key. `shared` counts list items that are left out."""
    sides = {side: value for side, value in difference.items() if side != "path"}
    lists = [value for value in sides.values() if isinstance(value, list)]
    shared = set()
    if len(lists) == 2 and sum(map(len, lists)) > _LONG_LISTS:
        one, other = (set(map(exact_key, items)) for items in lists)
        shared = one & other if one != other else set()  # else only order or repeats differ
    if shared:
        sides = {side: [i for i in v if exact_key(i) not in shared] for side, v in sides.items()}
    texts = {side: v.digits if isinstance(v, Spelled) else dumps(v) for side, v in sides.items()}
    return {"path": difference["path"], **texts, "shared": len(shared)}
