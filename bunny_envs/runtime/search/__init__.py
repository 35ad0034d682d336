"""The compiled loops that play ahead: tree search, playouts and a network's rollouts."""
