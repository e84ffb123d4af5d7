from harness.base.cases import Case, CaseList, Name

__all__ = ["Case", "CaseList", "Name"]
