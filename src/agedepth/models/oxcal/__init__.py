"""OxCal's deposition models and sequences."""
