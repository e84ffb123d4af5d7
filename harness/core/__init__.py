"""Digests, strict JSON, comparisons and the grader, on the standard library alone.

A bundle's verify.py and an exported Kaggle task hold these modules, joined into one file. So each
imports the others only as `from harness.core.x import name`, and no two define the same name.
"""
