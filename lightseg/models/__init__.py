"""The proposed networks, and the blocks that they share with the baselines."""
