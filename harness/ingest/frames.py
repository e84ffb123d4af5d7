"""A data frame of pandas or polars to records. Neither is imported."""

import math
from typing import Any


def frame_rows(frame: Any) -> list[dict[str, Any]] | None:
    """None if it is no data frame."""
    if hasattr(frame, "to_dicts"):
        return list(map(_plain, frame.to_dicts()))
    if hasattr(frame, "iterrows"):
        filled = frame.astype(object).where(frame.notna(), None)
        return list(map(_plain, filled.to_dict("records")))
    return None


def _plain(value: Any) -> Any:
    """pandas has arrays for lists, and floats for the integers of a column with a gap."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    return value
