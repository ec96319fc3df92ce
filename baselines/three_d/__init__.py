"""Baselines of the SuperLightNet paper."""
