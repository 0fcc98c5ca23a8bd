"""The worker process, which holds parsed modules and answers the engine's questions."""
