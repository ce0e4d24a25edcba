"""The error that the training algorithms raise when they diverge."""


def make_divergence_error(learning_rate: float) -> FloatingPointError:
    """Return the error for a run whose weights are no longer finite."""
    return FloatingPointError(
        f"Training diverged at a learning rate of {learning_rate:g}. "
        "Lower it, or scale the inputs and targets to about ±1."
    )
