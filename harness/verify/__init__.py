"""Findings: what is wrong with a suite, a manifest or a run."""
