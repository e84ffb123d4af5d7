"""How files that are not Unicode were read before manifests recorded their encodings."""

WESTERN = "cp1252"
