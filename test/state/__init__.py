"""Holds the runtime against AFL++'s fork server, for every kind of state."""
