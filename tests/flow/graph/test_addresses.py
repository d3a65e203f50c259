import random
import string

import pytest

from memex.flow.graph.addresses import may_hold_secret, with_hosts_only


@pytest.mark.parametrize(
    "path",
    ["", "/feed/", "/rss2.xml", "/@ann.rss", "/services/xml/rss/nyt/World.xml", "/a/b-c/2024.atom"],
)
def test_a_path_of_plain_words_is_public(path):
    assert not may_hold_secret(f"https://example.org{path}")


@pytest.mark.parametrize("alphabet", [string.digits, "0123456789abcdef", string.ascii_letters])
def test_a_token_is_seen_in_any_path(alphabet):
    dice = random.Random(1)
    for length in range(13, 65):
        token = "".join(dice.choices(alphabet, k=length))
        assert may_hold_secret(f"https://example.org/feed/{token}.xml")
    assert may_hold_secret("https://example.org/private/ann/feed")


def test_a_text_keeps_only_hosts():
    text = "Cannot read ftp://me:hush@a.example/x, https://b.example. Or sqlite:///c.db"
    assert with_hosts_only(text) == (
        "Cannot read ftp://a.example/…, https://b.example. Or sqlite:///c.db"
    )
