"""Self-play training for bunny-envs. Needs the `train` extra."""
