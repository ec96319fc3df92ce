"""Training beside its peers: each contender is a process, and they take turns."""
