"""The simulator: environments, agents, attacks and the one loop. It knows no theorem."""
