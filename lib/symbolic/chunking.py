"""Chunking, as in Soar: caching a result under the facts that were needed to derive it."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

Lookup = Callable[[Hashable], Any]


class Chunker:
    """Memoizes a solver's results under only the attributes that the solver read.

    Parameters
    ----------
    solve : callable
        ``solve(goal, look)`` works out a result. It must learn about the situation only by calling
        ``look(name)``, since the attributes read become the chunk's conditions.

    Attributes
    ----------
    chunks : dict
        For each goal, a list of (conditions, result) pairs.

    References
    ----------
    Laird, Rosenbloom and Newell (1986). Chunking in Soar: the anatomy of a general learning
    mechanism. Machine Learning.

    Examples
    --------
    >>> chunker = Chunker(lambda goal, look: "coat" if look("rain") else look("sun") and "hat")
    >>> chunker("dress", {"rain": True, "sun": False, "day": "Monday"})
    'coat'
    >>> chunker.chunks
    {'dress': [({'rain': True}, 'coat')]}
    """

    def __init__(self, solve: Callable[[Any, Lookup], Any]) -> None:
        self.solve = solve
        self.chunks: dict[Hashable, list[tuple[dict[Hashable, Any], Any]]] = {}

    def __call__(self, goal: Hashable, situation: Mapping[Hashable, Any]) -> Any:
        """Return the result for `goal` in `situation`, from a matching chunk if there is one."""
        for conditions, result in self.chunks.get(goal, ()):
            if conditions.items() <= situation.items():
                return result
        accessed: dict[Hashable, Any] = {}

        def read_attribute(name: Hashable) -> Any:
            accessed[name] = situation[name]
            return accessed[name]

        result = self.solve(goal, read_attribute)
        self.chunks.setdefault(goal, []).append((accessed, result))
        return result

    def __len__(self) -> int:
        return sum(map(len, self.chunks.values()))
