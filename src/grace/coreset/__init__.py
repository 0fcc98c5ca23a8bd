"""Coresets: their file format, the ones that ship, and importing other people's sequences."""
