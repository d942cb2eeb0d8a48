"""The paper's tables and figures, and the other systems of its task."""
