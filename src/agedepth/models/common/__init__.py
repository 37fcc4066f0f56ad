"""What models of different kinds share."""
