"""Generate tickets, classify them, and hold an answer's summary against its own lists."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

Json = dict[str, Any]

SCORE = ("coverage", "no_duplicates", "no_unknown_ids", "count_agreement", "severity_agreement")
CHECKS = (*SCORE, "classification")
LABELS = (
    "missing_tickets",
    "duplicate_tickets",
    "unknown_tickets",
    "count_mismatch",
    "severity_mismatch",
    "misclassified",
    "single_slip",
    "consistent_but_wrong",
    "correct_but_inconsistent",
)

CATEGORIES = ("CLOSED", "ESCALATE", "NORMAL", "QUEUE")
REGIONS = ("APAC", "EU", "LATAM", "US")
TIERS = ("free", "business", "enterprise")
SERVICES = ("billing", "email", "search", "security", "storage")
STRATEGIES = {
    "one-step": [],
    "two-step": [
        {"prompt": 'Give only the "lists" view for now.', "fields": ["lists"]},
        {"prompt": 'Now give only the "summary" view of your lists.', "fields": ["summary"]},
    ],
}

# Token allowances, from SmolLM2's tokenizer, which spends one on each digit. An answer's are
# enough for indented JSON and little more, because a small model loops until the cap.
PROMPT_TOKENS, LINE_TOKENS = 448, 29  # a line without its severity
SUMMARY_TOKENS, ID_TOKENS = 256, 10
LARGEST_ERROR = 10**9  # a model may write a number too large to average


class Ticket(NamedTuple):
    region: str
    tier: str
    service: str
    severity: int
    status: str


def classify(ticket: Ticket) -> str:
    region, tier, service, severity, status = ticket
    if status == "closed":
        return "CLOSED"
    if (tier == "enterprise" and severity >= 3) or (service == "security" and severity >= 4):
        return "ESCALATE"
    if (tier == "business" or region == "EU") and severity >= 2:
        return "NORMAL"
    return "QUEUE"


def expected(case: Json) -> Json:
    tickets = _read(case["input"])
    lists = {name: [i for i in tickets if classify(tickets[i]) == name] for name in CATEGORIES}
    return {"lists": lists, "summary": _summary(lists, tickets)}


def assess(case: Json, answer: Json) -> Json:
    tickets, lists = _read(case["input"]), answer["lists"]
    listed = Counter(i for ids in lists.values() for i in ids)
    missing, unknown = tickets.keys() - listed.keys(), listed.keys() - tickets.keys()
    repeated = [i for i, times in listed.items() if times > 1]
    misplaced = {
        i
        for name, ids in lists.items()
        for i in ids
        if i in tickets and classify(tickets[i]) != name
    }
    errors = _errors(answer["summary"], _summary(lists, tickets))
    slips = [name for name, error in errors.items() if error]
    checks = {
        "coverage": not missing,
        "no_duplicates": not repeated,
        "no_unknown_ids": not unknown,
        "count_agreement": not any(name.startswith("count") for name in slips),
        "severity_agreement": not any(name.startswith("severity") for name in slips),
        "classification": not (missing or misplaced),
    }
    consistent = all(checks[name] for name in SCORE)
    found = {
        "missing_tickets": missing,
        "duplicate_tickets": repeated,
        "unknown_tickets": unknown,
        "count_mismatch": not checks["count_agreement"],
        "severity_mismatch": not checks["severity_agreement"],
        "misclassified": misplaced,
        "single_slip": len(slips) == 1 and not (missing or repeated or unknown),
        "consistent_but_wrong": consistent and not checks["classification"],
        "correct_but_inconsistent": checks["classification"] and not consistent,
    }
    measures = {
        "share_covered": 1 - len(missing) / len(tickets),
        "accuracy": 1 - len(missing | misplaced) / len(tickets),
        "listings": listed.total(),
        "repeated_ids": len(repeated),
        "most_repeats": max(listed.values(), default=0),
        "unknown_ids": len(unknown),
    }
    labels = [label for label in LABELS if found[label]]
    return {"checks": checks, "labels": labels, "measures": measures | errors}


def configure(params: Json) -> Json:
    _check_params(params)
    size, steps = max(params["sizes"]), STRATEGIES[params["strategy"]]
    cap = SUMMARY_TOKENS + ID_TOKENS * size
    line = LINE_TOKENS + len(str(params["max_severity"]))
    needed = PROMPT_TOKENS + line * size + cap * max(len(steps), 1)
    context = needed + -needed % 256  # runtimes round up to this anyway
    return {"settings": {"context": context, "max_tokens": cap}, "prompt": {"steps": steps}}


def generate(params: Json) -> Iterator[Json]:
    pools: dict[tuple[str, bool], list[Ticket]] = {}
    severities = range(1, params["max_severity"] + 1)
    for fields in product(REGIONS, TIERS, SERVICES, severities, ("open", "closed")):
        ticket = Ticket(*fields)
        pools.setdefault((classify(ticket), _on_boundary(ticket)), []).append(ticket)
    for size, seed in product(params["sizes"], range(1, params["seeds"] + 1)):
        name = f"size-{size}-seed-{seed}"
        kinds = dict(enumerate(_kinds(size, params)))
        lines = []
        for number, slot in enumerate(sorted(kinds, key=lambda n: _draw(name, "order", n)), 1):
            pool = pools[kinds[slot]]
            ticket = pool[_draw(name, "ticket", slot) % len(pool)]
            cells = (f"{key}={value}" for key, value in ticket._asdict().items())
            lines.append(" | ".join([f"TCK-{number:04}", *cells]))
        yield {"id": name, "input": "\n".join(lines), "meta": {"size": size, "seed": seed}}


def _check_params(params: Json) -> None:
    sizes, balance = params["sizes"], params["balance"]
    if not sizes or len(set(sizes)) < len(sizes) or not all(1 <= n <= 9999 for n in sizes):
        raise ValueError("sizes must be different numbers from 1 to 9999, such as 10,25,50.")
    if params["seeds"] < 1:
        raise ValueError("seeds is the number of cases of each size, so it must be at least 1.")
    if len(balance) != len(CATEGORIES) or min(balance) < 0 or not any(balance):
        raise ValueError(f"balance must weigh {', '.join(CATEGORIES)}, such as 1,0,2,5.")
    if not 0 <= params["boundary"] <= 1:
        raise ValueError("boundary is a share of the open tickets, from 0 to 1.")
    if not 4 <= params["max_severity"] <= 99:
        raise ValueError("max_severity must be from 4, which the rules need, to 99.")
    if params["strategy"] not in STRATEGIES:
        raise ValueError(f"strategy must be {' or '.join(STRATEGIES)}.")


def _kinds(size: int, params: Json) -> Iterator[tuple[str, bool]]:
    """Each ticket's category and whether it is on a boundary: quotas, so no share varies."""
    balance, share = params["balance"], Fraction(str(params["boundary"]))
    ends = [round(Fraction(size * sum(balance[: n + 1]), sum(balance))) for n in range(4)]
    for slot in range(size):
        category = next(name for name, end in zip(CATEGORIES, ends, strict=True) if slot < end)
        opened = slot - ends[0]
        yield category, opened >= 0 and round((opened + 1) * share) > round(opened * share)


def _on_boundary(ticket: Ticket) -> bool:
    nearby = (max(ticket.severity - 1, 1), ticket.severity + 1)
    return any(classify(ticket._replace(severity=n)) != classify(ticket) for n in nearby)


def _draw(*key: object) -> int:
    # Python promises a stable sequence only for random.random(), not for choice or shuffle.
    return int.from_bytes(hashlib.sha256("/".join(map(str, key)).encode()).digest()[:8], "big")


def _read(text: str) -> dict[str, Ticket]:
    tickets = {}
    for line in text.strip().split("\n"):
        name, *cells = (cell.strip() for cell in line.split("|"))
        fields: Json = dict(cell.partition("=")[::2] for cell in cells)
        if name in tickets or fields.keys() != set(Ticket._fields):
            raise ValueError(f"{line!r} needs an id of its own and {', '.join(Ticket._fields)}.")
        fields["severity"] = int(fields["severity"])
        tickets[name] = Ticket(**fields)
    return tickets


def _summary(lists: dict[str, list[str]], tickets: dict[str, Ticket]) -> Json:
    """The totals of the lists as written: a repeat counts again, an unknown id has no severity."""
    totals: Json = {
        name: {
            "count": len(ids),
            "severity_total": sum(tickets[i].severity for i in ids if i in tickets),
        }
        for name, ids in lists.items()
    }
    return totals | {"total_count": sum(map(len, lists.values()))}


def _errors(reported: Json, recomputed: Json) -> dict[str, int]:
    gaps = {"count_error_total": reported["total_count"] - recomputed["total_count"]}
    for key, name in product(("count", "severity_total"), CATEGORIES):
        measure = f"{key.removesuffix('_total')}_error_{name.lower()}"
        gaps[measure] = reported[name][key] - recomputed[name][key]
    return {name: min(abs(int(gap)), LARGEST_ERROR) for name, gap in gaps.items()}
