"""Inference, overlap and surface metrics, and cost."""
