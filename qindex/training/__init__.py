"""From labelled pairs to a saved model."""
