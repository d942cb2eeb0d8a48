"""The paper's figures, as PNG files."""
