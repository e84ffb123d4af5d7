"""A table file to rows, under the options of [cases].

A format's module yields records: column names with cells. `assemble` makes cases of them in one
way for all formats, so the same cases have the same digest in each. A faulty row is yielded as a
Finding, so that all can be listed at once; a fault of the whole file raises BadInput.
"""
