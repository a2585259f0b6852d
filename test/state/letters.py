"""What programs/letters.c gives for each input."""

SPECIAL = {b"a": "signal SIGABRT", b"h": "timeout", b"p": "timeout"}
HANG_SECONDS = 0.02


def outcome_of(data):
    return SPECIAL.get(data, f"exit {data[0]}")


def check_letters(server, letters):
    """Runs each letter as an input, requires the right outcomes, and returns the runs' pids."""
    pids = []
    for index, data in enumerate(bytes([letter]) for letter in letters):
        run = server.run(data, HANG_SECONDS) if outcome_of(data) == "timeout" else server.run(data)
        assert run.outcome == outcome_of(data), f"run {index} of {data!r}: {server.stderr()}"
        pids.append(run.pid)
    return pids
