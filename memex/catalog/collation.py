"""Turn a JSON key into bytes that sort in CouchDB's view order."""

import struct
from functools import cache
from typing import Any

_END, _NULL, _FALSE, _TRUE, _NUMBER, _STRING, _ARRAY, _OBJECT = (bytes([n]) for n in range(8))


def icu_version() -> str:
    """Sort keys change with ICU, so stored ones are good for one version only."""
    import icu

    return str(icu.ICU_VERSION)


def sort_key(key: Any) -> bytes:
    match key:
        case str():
            # ICU ends each key with its only zero byte, so a prefix sorts first.
            return _STRING + bytes(_collator().getSortKey(key))
        case None:
            return _NULL
        case bool():
            return _TRUE if key else _FALSE
        case int() | float():
            # By way of text, an integer beyond all floats is infinite, as in JavaScript.
            (bits,) = struct.unpack(">Q", struct.pack(">d", float(str(key)) + 0.0))
            return _NUMBER + int(bits ^ (2**64 - 1 if bits >> 63 else 2**63)).to_bytes(8)
        case dict():
            return _OBJECT + b"".join(sort_key(k) + sort_key(v) for k, v in key.items()) + _END
        case _:
            return _ARRAY + b"".join(map(sort_key, key)) + _END


@cache
def _collator() -> Any:
    import icu

    return icu.Collator.createInstance(icu.Locale.getRoot())
