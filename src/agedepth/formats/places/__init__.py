"""Tables of the depths to be dated."""
