"""Stage 2: encoded samples become `CVResults` and a fitted model."""
