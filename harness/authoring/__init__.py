"""Start a suite, from nothing or from a table, and find what is wrong with one."""
