"""The paper, Tha3aroon at NSURL-2019 Task 8, and the systems that it competed with."""
