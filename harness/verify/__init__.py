"""Findings: what is wrong with a manifest, a run or a sweep, and what a replay shows."""
