"""The one exception of the benchmark."""


class BenchError(Exception):
    """A failure that the user can act on; the message says how."""
