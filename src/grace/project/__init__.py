"""`grace project`: drives the user's build, tunes its units, and writes the lock file."""
