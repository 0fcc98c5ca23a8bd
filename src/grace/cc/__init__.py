"""The launcher: stands before the compiler in a build, and tunes or replays what it can."""
