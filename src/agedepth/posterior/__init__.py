"""The ensemble of age-depth curves and its queries."""
