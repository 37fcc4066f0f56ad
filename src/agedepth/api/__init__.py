"""The thin front that users call."""
