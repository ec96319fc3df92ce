"""The one definition of what a finished run stores. Never imports torch."""
