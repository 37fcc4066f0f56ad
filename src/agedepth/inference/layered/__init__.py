"""AstroBayes's sampler."""
