"""Painters of scenes: text, pictures and the web page."""
