"""A name that some libraries import from gensim for their type annotations."""


class BaseTopicModel:
    """fastw2v has no topic models."""
