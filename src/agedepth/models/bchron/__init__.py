"""The model of Haslett & Parnell (2008)."""
