LABELS = ("too_many",)


def assess(case, answer):
    extra = answer["parcels"] - case["expected"]["parcels"]
    return {"labels": ["too_many"] if extra > 0 else [], "measures": {"extra": extra}}
