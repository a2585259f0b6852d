"""What docs/daemons.md says of CLOSUREX_MESSAGES, written a second time as a model to test by."""

from __future__ import annotations

DELIMITERS = {"lines": b"\n", r"delimiter:\r\n": b"\r\n", r"delimiter:\x00": b"\0",
              "delimiter:aab": b"aab"}
LENGTHS = {"length:u8": (1, "big"), "length:u16le": (2, "little"), "length:u16be": (2, "big"),
           "length:u32le": (4, "little"), "length:u32be": (4, "big")}
FRAMINGS = [*DELIMITERS, *LENGTHS]


def frame(framing: str, payloads: list[bytes]) -> bytes:
    if framing in DELIMITERS:
        return b"".join(payload + DELIMITERS[framing] for payload in payloads)
    return b"".join(len(payload).to_bytes(*LENGTHS[framing]) + payload for payload in payloads)


def split(framing: str, data: bytes) -> list[bytes]:
    """The messages as a harness gets them."""
    if framing in DELIMITERS:
        *whole, rest = data.split(DELIMITERS[framing])
        return [part + DELIMITERS[framing] for part in whole] + ([rest] if rest else [])
    width, order = LENGTHS[framing]
    messages = []
    while len(data) >= width:
        end = width + int.from_bytes(data[:width], order)
        messages.append(data[width:end])
        data = data[end:]
    return messages
