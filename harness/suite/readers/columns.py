from harness.ingest.columns import folded

__all__ = ["folded"]
