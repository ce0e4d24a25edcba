"""The installed distributions, and which of them provide a page's imports."""

import functools
import importlib.metadata
from collections.abc import Iterable, Mapping


@functools.cache
def load_versions() -> dict[str, str]:
    """Return the version of each installed distribution, as of the first call."""
    versions: dict[str, str] = {}
    for distribution in importlib.metadata.distributions():
        metadata = distribution.metadata
        versions.setdefault(metadata["Name"], metadata["Version"])  # the first on sys.path wins
    return versions


def find_distributions(modules: Iterable[str]) -> dict[str, str]:
    """Return the version of each distribution that provides one of the top-level `modules`."""
    names = {name for module in modules for name in _load_providers().get(module, ())}
    return {name: load_versions().get(name, "unknown") for name in sorted(names)}


def are_installed(versions: Mapping[str, str]) -> bool:
    """Return whether each distribution in `versions` is installed at that version."""
    return versions.items() <= load_versions().items()


_load_providers = functools.cache(importlib.metadata.packages_distributions)
