"""The systems of NSURL-2019 Task 8, as they were published."""
