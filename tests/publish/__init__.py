"""A package, so that its modules can share a browser and close it before other tests start."""
