"""What the models that are solved on grids of age share."""
