"""Testing models against known ages: simulation, scores and figures."""
