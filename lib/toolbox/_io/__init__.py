"""Stage 1: a file or data frame becomes a `Dataset`."""
