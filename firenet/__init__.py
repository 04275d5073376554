"""FireNet learns FDS fire simulations around a house and replays them 0.5 s a step."""
