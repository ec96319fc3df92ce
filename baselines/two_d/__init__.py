"""Baselines of the SimpleUNet paper."""
