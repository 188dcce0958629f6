"""A model's arrays, and keeping them in step with its words."""
