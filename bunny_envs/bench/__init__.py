"""The measurements behind `bunny bench`. Ours and the peers' take turns in one run."""
