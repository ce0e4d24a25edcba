"""Read-only attributes, for objects whose kernels index by tables derived at construction."""

from typing import Any, NoReturn

import numpy as np

_ERROR_HINT = "Construct a new object from the changed values."


class _ReadOnlyDict(dict[Any, Any]):
    """A read-only mapping that, unlike `types.MappingProxyType`, pickles and prints as a dict."""

    def _reject_mutation(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(f"This dictionary is read-only. {_ERROR_HINT}")

    __setitem__ = __delitem__ = __ior__ = _reject_mutation
    clear = pop = popitem = setdefault = update = _reject_mutation

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy is mutable


class Immutable:
    """A base class whose public attributes are set once, with read-only dicts and arrays."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            if name in vars(self):
                raise ValueError(f"{type(self).__name__}.{name} is read-only. {_ERROR_HINT}")
            value = _make_read_only(value)
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled dictionaries and arrays are mutable, so they go through __setattr__ again.
        for name, value in state.items():
            setattr(self, name, value)


def _make_read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return _ReadOnlyDict({key: _make_read_only(item) for key, item in value.items()})
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value
