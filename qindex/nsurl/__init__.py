"""NSURL-2019 Task 8: the paper, its rivals and its files. The product needs none of it."""
