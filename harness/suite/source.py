from harness.ingest.source import CaseSource

__all__ = ["CaseSource"]
