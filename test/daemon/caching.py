"""Gets a target to move its snapshot, which takes longer where forks are slow."""


def run_until_cached(server, prefix):
    """Repeats a prefix until a new runner shows that the snapshot has moved."""
    first = server.run(prefix).pid
    assert any(server.run(prefix).pid != first for _ in range(20000)), "the snapshot never moved"
