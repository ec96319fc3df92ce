"""Augmentation, losses, the step, the loop and checkpoints."""
