"""The internals of gradient boosting, which has a tree grower of its own."""
