"""One module a model: its settings, its prior and the kernel that it calls."""
