"""Summaries, intervals, paired tests and baselines: pure functions of cases and records."""
