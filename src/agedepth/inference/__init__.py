"""Numeric kernels and diagnostics: arrays in, arrays out."""
