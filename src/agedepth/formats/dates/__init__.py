"""Tables of dates."""
