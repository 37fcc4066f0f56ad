"""Tables of the other evidence, and of targets and layers."""
