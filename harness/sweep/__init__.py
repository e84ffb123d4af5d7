"""One model at several levels: the plan, the runs, the figures, their check and their report."""
