# Always applied. Runs have their own locks and resume by themselves, so a killed or concurrent study needs no --unlock.
nolock: true
rerun-incomplete: true
# The report's inputs differ at every call, because markers do.
rerun-triggers: [mtime, params]
