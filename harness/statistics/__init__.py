"""Intervals and exact tests: numbers in, numbers out."""
