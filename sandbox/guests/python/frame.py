"""The framing of sandbox/protocol/frame.ts: u32 payload length, u32 message length, the payload, the JSON message."""

import json
import struct
from typing import Any, BinaryIO

HEADER = struct.Struct("<II")
_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def encode_frame(message: dict[str, Any] | None, payload: bytes = b"") -> bytes:
    text = b"" if message is None else _encode_json(message).encode(errors="replace")
    return HEADER.pack(len(payload), len(text)) + payload + text


def read_frame(stream: BinaryIO) -> tuple[Any, bytes] | None:
    """Returns the next message and its payload, or None at the end of the stream. An empty message is None."""
    header = stream.read(HEADER.size)
    if len(header) < HEADER.size:
        return None
    payload_size, message_size = HEADER.unpack(header)
    payload = stream.read(payload_size)
    return json.loads(stream.read(message_size).decode()) if message_size else None, payload
