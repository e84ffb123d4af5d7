"""Run a manifest on an open backend and record what it says."""
