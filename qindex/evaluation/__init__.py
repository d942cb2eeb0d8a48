"""How good a model is, on pairs and in search."""
