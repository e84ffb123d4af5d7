"""What `init --from` makes of a table or a data set. `propose` is the way in."""
