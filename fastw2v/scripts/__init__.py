"""File conversions, at the import paths of gensim's scripts."""
