"""Word vectors for the published Siamese networks."""
