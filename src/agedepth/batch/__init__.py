"""Many cores in one run: finding them, fitting each on its own, and keeping the results."""
