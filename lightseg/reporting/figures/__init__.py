"""Figures that need only records."""
