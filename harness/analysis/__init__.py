"""Runs set against each other: comparing, ranking and reviewing."""
