"""Other people's test files, which lie beside the checkout."""

from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


def shared(relative):
    path = CHECKOUT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs the outside test files in {path}")
    return path
