"""The default model's curves where a record holds cycles."""
