"""Reading and writing files, SQLite stores and HTTP."""
