"""Storing, searching and evaluating vectors."""
