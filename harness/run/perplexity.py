from harness.statistics.ratios import summed

__all__ = ["summed"]
