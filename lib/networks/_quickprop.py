"""Fahlman's quickprop update rule."""

from lib._jit import jit

MAX_GROWTH = 2.0


@jit(callee=True)
def quickprop(
    gradient: float, previous_gradient: float, previous_step: float, learning_rate: float
) -> float:
    """Return one weight's next step, toward the minimum of a parabola fitted to the loss.

    Parameters
    ----------
    gradient : float
        The derivative of the loss with respect to the weight.
    previous_gradient : float
        The derivative before the previous step.
    previous_step : float
        The previous change in the weight, or 0 at the start.
    learning_rate : float
        The factor of the gradient descent term.

    Returns
    -------
    float
        The change in the weight.
    """
    if previous_step == 0:
        return -learning_rate * gradient

    is_descending = gradient * previous_step < 0
    descent_step = -learning_rate * gradient if is_descending else 0.0

    # Limit the step if the parabola's minimum is too distant, or if it has none.
    limiting_gradient = previous_gradient * MAX_GROWTH / (1 + MAX_GROWTH)
    if (gradient - limiting_gradient) * previous_step <= 0:
        return descent_step + MAX_GROWTH * previous_step

    if gradient == previous_gradient:
        return descent_step
    secant_step = previous_step * gradient / (previous_gradient - gradient)
    return descent_step + secant_step
