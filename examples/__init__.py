"""Runnable examples. They are not installed with the package."""
