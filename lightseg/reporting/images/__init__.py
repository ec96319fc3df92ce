"""Figures that hold pixels of a dataset. They need its cache, and most need weights."""
