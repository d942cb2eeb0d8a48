"""An index of each format, as it was written then. Add one: python -m tests.stored"""
