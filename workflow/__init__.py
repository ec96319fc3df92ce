"""The Snakemake rules, the catalogue, the studies and the papers' numbers."""
