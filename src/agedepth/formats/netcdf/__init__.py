"""Saved chronologies."""
