"""McCulloch and Pitts's networks of binary threshold neurons."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from lib._suggestions import describe_unknown_name
from lib._validation.parameters import check_integer


class Neuron(NamedTuple):
    """A McCulloch-Pitts neuron, with absolute inhibition.

    Attributes
    ----------
    threshold : int
        How many exciters must fire for this neuron to fire one step later.
    exciters, inhibitors : sequence of str
        The names of its inputs. One firing inhibitor silences it.

    Examples
    --------
    >>> Neuron(2, ["a", "b"]).fires({"a", "b"})
    True
    """

    threshold: int
    exciters: Sequence[str]
    inhibitors: Sequence[str] = ()

    def fires(self, firing: Set[str]) -> bool:
        """Return whether the neuron fires at the next time step.

        Parameters
        ----------
        firing : set of str
            The inputs and neurons that fire at this time step.

        Returns
        -------
        bool
        """
        excitation = sum(name in firing for name in self.exciters)
        return excitation >= self.threshold and firing.isdisjoint(self.inhibitors)


class LogicNet:
    """Named neurons that all update at once, driven by named inputs. Loops are allowed.

    Parameters
    ----------
    inputs : iterable of str
        The names of the inputs.
    **neurons : Neuron
        The neurons, by name.

    References
    ----------
    W. S. McCulloch and W. Pitts (1943). A logical calculus of the ideas immanent in nervous
    activity. Bulletin of Mathematical Biophysics 5, 115-133.

    Examples
    --------
    >>> latch = LogicNet(["set", "clear"], bit=Neuron(1, ["set", "bit"], ["clear"]))
    >>> ["bit" in firing for firing in latch.run([{"set"}, set(), {"clear"}, set()])]
    [True, True, False, False]
    """

    def __init__(self, inputs: Iterable[str], /, **neurons: Neuron) -> None:
        self.inputs = frozenset(inputs)
        self.neurons: Mapping[str, Neuron] = neurons
        if duplicates := self.inputs & neurons.keys():
            raise ValueError(f"{sorted(duplicates)} cannot be both inputs and neurons")
        for name, neuron in neurons.items():
            check_integer(f"the threshold of {name}", neuron.threshold, 0)
            sources = [*neuron.exciters, *neuron.inhibitors]
            _check_names("input or neuron", sources, self.inputs | neurons.keys())

    def step(self, firing: Set[str]) -> set[str]:
        """Return the neurons that fire at the next time step.

        Parameters
        ----------
        firing : set of str
            The inputs and neurons that fire at this time step.

        Returns
        -------
        set of str
        """
        _check_names("input or neuron", firing, self.inputs | self.neurons.keys())
        return {name for name, neuron in self.neurons.items() if neuron.fires(firing)}

    def run(self, signals: Iterable[Set[str]]) -> list[set[str]]:
        """Run the network from rest.

        Parameters
        ----------
        signals : iterable of set of str
            The inputs that fire at each time step.

        Returns
        -------
        list of set of str
            The neurons that fire one step after each.
        """
        states: list[set[str]] = [set()]
        for signal in signals:
            _check_names("input", signal, self.inputs)
            states.append(self.step(states[-1].union(signal)))
        return states[1:]


def _check_names(kind: str, names: Iterable[str], known: Set[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(describe_unknown_name(kind, name, known))
