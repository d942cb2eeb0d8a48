"""What can be done with an index: build it, change it, search it and find its duplicates."""
