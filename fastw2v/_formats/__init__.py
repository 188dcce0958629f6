"""Reading and writing vectors and models."""
