from harness.core.strict_json import Table


def grade_scores(case: Table, record: Table, grading: Table) -> Table:
    """The grade of a record's log-probabilities, without its labels and reason."""
    scored, choices = record["generation"].get("choices", []), case.get("choices", [])
    if record["request"]["method"] == "perplexity":
        if len(scored) != 1:
            return {"outcome": "malformed", "checks": {}, "measures": {}}
        measures = scored[0] | {"logprob": round(scored[0]["logprob"], 6)} | case["expected"]
        return {"outcome": "measured", "checks": {}, "measures": measures}
    checks, outcome = {"acc": False, "acc_norm": False}, "malformed"
    if scored and len(scored) == len(choices):
        for name in checks:  # after a blank, one ending is scored for all the choices
            by_length = name == "acc_norm" and "ending" not in record["request"]
            sizes = [len(choice) if by_length else 1 for choice in choices]
            merits = [each["logprob"] / size for each, size in zip(scored, sizes, strict=True)]
            checks[name] = merits.index(max(merits)) in [case["expected"], *case.get("accept", ())]
        outcome = "correct" if checks[grading["score"][0]] else "wrong"
    return {"outcome": outcome, "checks": checks, "measures": {}}
