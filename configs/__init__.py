"""Training recipes: one TOML file for each game, which serves all its versions and tables."""
