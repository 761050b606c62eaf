"""Iterative solvers. They take and return arrays, and know nothing of faces."""
