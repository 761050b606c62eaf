"""Distances between features, and the ranks that follow from them."""
