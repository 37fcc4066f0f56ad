"""The model of Trayler et al. (2024)."""
