"""Statistics, claims, tables, figures and the page, from records alone."""
