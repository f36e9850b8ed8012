"""Comes after the standard library's module of this name."""
