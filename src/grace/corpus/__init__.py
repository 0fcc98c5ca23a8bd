"""Corpora: fetching packages, compiling them into modules, and the index of a corpus folder."""
