"""Long checks of the running service. They stay on loopback, and stop by themselves."""
