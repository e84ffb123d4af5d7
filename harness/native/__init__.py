"""The compiled code that the package carries, and how it is loaded. builder/ makes it."""
