"""A model card for programs and spreadsheets."""

from collections.abc import Iterator
from typing import Any

from harness.analysis import choosing
from harness.analysis.grid import Cell, Grid, Row
from harness.present.card import column_names, conclusions, omissions, peak, row_names
from harness.present.cells import FLIPS

_KL = "kl_mean", "kl_p99", "kl_max", "top_token_agreement"


def card_document(card: Grid) -> dict[str, Any]:
    names = row_names(card)
    suites = [
        _known(
            name=name,
            manifest=column.manifest,
            method=column.method,
            speed_unit=column.kind.words.speed,
            cases=column.cases,
            cases_file=column.cases_file,
            subset=column.subset and column.subset.plain(),
            added=column.added or None,
            conclusions=conclusions(card, column),
        )
        for column, name in column_names(card).items()
    ]
    levels = [
        _known(**level, peak_bytes=peak(card, row))
        | {"cells": [cell and _cell_document(cell, names) for cell in card.across(row)]}
        for row, level in _levels(card).items()
    ]
    recommended, best = choosing.recommended(card), choosing.best(card)
    answers = _known(
        recommended=recommended and names[recommended],
        max_size=card.max_size,
        best=best and names[best],
    )
    return {"format": 1, "suites": suites, "levels": levels, "notes": omissions(card)} | answers


def card_rows(card: Grid) -> Iterator[dict[str, Any]]:
    """One for each level and suite. A rate is from 0 to 1, and a change is as the figure moves."""
    suites, names = column_names(card), row_names(card)
    recommended, best = choosing.recommended(card), choosing.best(card)
    for row, level in _levels(card).items():
        chosen = {"recommended": row == recommended} | ({"best": row == best} if best else {})
        for cell in filter(None, card.across(row)):
            found, column = cell.headline, cell.column
            change, ends = cell.change or (None, None)
            if cell.comparison and not cell.comparison.has_interval:
                ends = None
            low, high = (found and found.interval) or (None, None)
            flips = {name: getattr(cell.comparison, name, None) for name in FLIPS}
            kl = {name: getattr(cell.divergence, name, None) for name in _KL}
            yield (
                level
                | chosen
                | {
                    "suite": suites[column],
                    "manifest": column.manifest,
                    "cases": column.cases,
                    "subset": bool(column.subset),
                    "metric": column.kind.metric.name,
                    "value": found and found.value,
                    "low": low,
                    "high": high,
                    "stopped_after": cell.stopped_after,
                    "against": cell.against and names[cell.against.row],
                    "change": change,
                    "change_low": ends and ends[0],
                    "change_high": ends and ends[1],
                    "margin": cell.margin if cell.against else None,
                    "verdict": cell.standing,
                    **flips,
                    **kl,
                    "kl_tokens": cell.divergence and cell.divergence.tokens,
                    "speed": _speed(cell),
                    "speed_unit": column.kind.words.speed,
                    "peak_bytes": cell.peak_bytes,
                }
            )


def _levels(card: Grid) -> dict[Row, dict[str, Any]]:
    names, beaten = row_names(card), choosing.dominated(card)
    return {
        row: {
            "name": name,
            "model": row.model,
            "weights": row.weights,
            "bytes": row.bytes,
            "bits_per_weight": row.bits and round(row.bits, 4),
            "imatrix": row.imatrix,
            "cache_type": row.cache_type,
            "arithmetic": row.arithmetic,
            "differs_in": list(row.unlike) or None,
            "added": row.added or None,
            "dominated_by": names[beaten[row]] if row in beaten else None,
        }
        for row, name in names.items()
    }


def _cell_document(cell: Cell, names: dict[Row, str]) -> dict[str, Any]:
    return _known(
        run=cell.run,
        **cell.figures,
        stopped_after=cell.stopped_after,
        against=cell.against and names[cell.against.row],
        comparison=cell.comparison and cell.comparison.plain(),
        standing=cell.standing,
        divergence=cell.divergence and cell.divergence.plain(),
        speed=_speed(cell),
        peak_bytes=cell.peak_bytes,
    )


def _speed(cell: Cell) -> float | None:
    return cell.speed and float(f"{cell.speed:.4g}")


def _known(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
