"""Probabilistic models: belief networks, certainty factors, naive Bayes, hidden Markov models."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
