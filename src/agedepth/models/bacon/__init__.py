"""The model of Blaauw & Christen (2011)."""
