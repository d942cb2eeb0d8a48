"""Where an index is kept: a folder with SQLite and FAISS, or PostgreSQL with pgvector."""
