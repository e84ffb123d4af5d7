"""Portable arithmetic: the same bits on every processor. docs/engine.md defines it."""

# Whatever changes a bit of a result that was defined before needs a new version.
NAME = "portable 1"
