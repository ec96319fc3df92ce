"""Typed settings, and the expansion of a study into runs. Never imports torch."""
