"""The files in which an ONNX network keeps weights outside its own.

ONNX Runtime does not list them, so this walks the network's protocol buffer, and skips all else in it.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path

# For each kind of message that can hold a tensor, the kinds in its fields, by their numbers in onnx.proto.
_CHILDREN = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "entry"},
}
_ENTRY_KEY = 1
_ENTRY_VALUE = 2
# The ways in which a field is written.
_VARINT = 0
_WITH_LENGTH = 2
_FIXED_BYTES = {1: 8, 5: 4}


def weight_files(network: Path) -> list[str]:
    """List the files that a network refers to, relative to its folder. A damaged network raises ValueError."""
    with network.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        try:
            return sorted(set(_locations(content, "model", slice(0, len(content)))))
        except (IndexError, KeyError, RecursionError):
            raise ValueError("not a protocol buffer") from None


def _locations(content: mmap.mmap, kind: str, span: slice) -> Iterator[str]:
    if kind == "entry":
        entry = {number: content[inner] for number, inner in _fields(content, span)}
        if entry.get(_ENTRY_KEY) == b"location":
            yield entry[_ENTRY_VALUE].decode()
        return
    for number, inner in _fields(content, span):
        if number in _CHILDREN[kind]:
            yield from _locations(content, _CHILDREN[kind][number], inner)


def _fields(content: mmap.mmap, span: slice) -> Iterator[tuple[int, slice]]:
    """Give the number and the span of each of a message's fields that holds text or another message."""
    position = span.start
    while position < span.stop:
        tag, position = _varint(content, position)
        number, form = divmod(tag, 8)
        if form == _VARINT:
            position = _varint(content, position)[1]
        elif form == _WITH_LENGTH:
            length, start = _varint(content, position)
            position = start + length
            if position > span.stop:
                raise ValueError("a field runs past its message")
            yield number, slice(start, position)
        else:
            position += _FIXED_BYTES[form]


def _varint(content: mmap.mmap, start: int) -> tuple[int, int]:
    """Read a number that has seven bits in each byte. Return it, and the position after it."""
    value = 0
    for count in range(10):
        byte = content[start + count]
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, start + count + 1
    raise ValueError("a number has no end")
