"""The default model's sampler."""
