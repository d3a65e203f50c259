"""Give blank nodes labels that are the same for the same input, and differ for any other."""

import hashlib
import re
from itertools import count

from memex.flow.loader.pieces import Parsed

# Canonical N-Quads escape this byte, so it can hold the place of the input's hash.
_PLACE = b"\0"
_LABEL = re.compile(rb"(?<![^ ])_:([^ ]+)")
# A label from an earlier load: one memex loading another, or a mended rejects file.
_IS_SETTLED = re.compile(rb"mx[0-9a-f]{24}[-_.]").match
# Oxigraph names a node that has no label by a random number of 128 bits.
_RANDOM = re.compile(rb"[0-9a-f]{20,32}")


class BlankNodes:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._numbers = count()

    def marked(self, parsed: Parsed) -> bytes:
        """The statements, with room in each label for the hash of the whole input."""
        quads = self._relabelled(parsed) if b"_:" in parsed.quads else parsed.quads
        self._hash.update(quads)
        return quads

    def settled(self, text: bytes) -> bytes:
        """Call this once all is marked."""
        if _PLACE not in text:
            return text
        return text.replace(_PLACE, b"mx" + self._hash.hexdigest()[:24].encode())

    def _relabelled(self, parsed: Parsed) -> bytes:
        written = set(_RANDOM.findall(parsed.source or b""))
        scope = b".%d_" % parsed.document if parsed.document else b"_"
        labels: dict[bytes, bytes] = {}

        def relabel(found: re.Match[bytes]) -> bytes:
            label = found[1]
            if label not in labels:
                if _IS_SETTLED(label):
                    labels[label] = found[0]
                elif parsed.source and _RANDOM.fullmatch(label) and label not in written:
                    labels[label] = b"_:%b-%d" % (_PLACE, next(self._numbers))
                else:
                    labels[label] = b"_:" + _PLACE + scope + label
            return labels[label]

        lines = parsed.quads.split(b"\n")
        for index, line in enumerate(lines):
            if b"_:" in line:
                # A statement has one literal at most.
                start, end = line.find(b'"'), line.rfind(b'"')
                before, after = _LABEL.sub(relabel, line[:start]), _LABEL.sub(relabel, line[end:])
                lines[index] = before + line[start:end] + after
        return b"\n".join(lines)
