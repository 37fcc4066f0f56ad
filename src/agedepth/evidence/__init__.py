"""Measurements as likelihood factors: one module a kind of evidence."""
