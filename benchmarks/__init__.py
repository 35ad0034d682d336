"""Measurements that the docs publish."""
