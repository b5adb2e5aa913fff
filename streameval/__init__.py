"""Tells you within seconds that a production classifier got worse, and where."""

__version__ = "0.1.0"
