"""Runtimes that are reached over HTTP."""
