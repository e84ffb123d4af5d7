"""Builds the engine that the package carries. Only hook.py needs more than the standard library."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


class BuildError(Exception):
    """Says what failed, and what to do about it."""
