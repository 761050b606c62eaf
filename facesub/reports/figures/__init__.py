"""Figures: each is described once, in Vega's grammar, for the page and for its files."""
