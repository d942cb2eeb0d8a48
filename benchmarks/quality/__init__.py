"""How right qindex and its peers are, on the test sets and the dev sets."""
