"""Indexes: SQLite holds the truth, FAISS finds neighbours, the head judges them."""
