"""Evaluate local models so that a reader can check every number offline."""

__version__ = "0.3.0"
