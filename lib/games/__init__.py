"""Board games: their rules, move generation, and the features that describe a position."""
