"""Evidence that ties levels together, for the models that take it."""
