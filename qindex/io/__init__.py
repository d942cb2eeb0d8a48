"""Users' files and data, read as questions or as pairs of them."""
