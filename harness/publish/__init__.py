"""Evidence for strangers: the bundle, its explorer and checker, and signatures."""
