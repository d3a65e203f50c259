"""Tell which parts of a web address may be secret, and keep them out of texts."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from memex.flow.errors import shown

_ADDRESS = re.compile(r"(?:ht|f)tps?://[^\s\"'<>]*[^\s\"'<>.,:;)]", re.IGNORECASE)
# What people name a path with. A token is longer, or mixes cases or letters and digits.
_WORD = re.compile(r"[A-Z]?[a-z]{0,12}|[0-9]{1,4}|(?:rss|atom|mp|v)[0-9]{1,2}|RSS|XML")
_SAYS_SECRET = re.compile("auth|key|pass|private|secret|sig|token", re.IGNORECASE)
_SHORTEST_SECRET = 8


def may_hold_secret(url: str) -> bool:
    """Errs towards yes: only a path of plain words, with no login and no query, is public."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return True
    words = re.split(r"[/._~@-]", parts.path)
    return bool(
        "@" in parts.netloc
        or parts.query
        or _SAYS_SECRET.search(parts.path)
        or not all(map(_WORD.fullmatch, words))
    )


def credentials_in(url: str) -> list[str]:
    """What is surely secret in it, in each spelling, and too long to turn up by chance."""
    parts = urlsplit(url)
    # Parsed so that the values stay as they are spelt.
    query = parse_qsl(parts.query.replace("%", "%25").replace("+", "%2B"))
    found = [value for name, value in query if _names_a_credential(name)]
    spellings = {s for each in (parts.password or "", *found) for s in (each, unquote(each))}
    return sorted((s for s in spellings if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)


def _names_a_credential(name: str) -> bool:
    """`api_key` does; `keywords` and `author` do not."""
    ending = "(?:auth|key|pass|password|secret|sig|signature|token)$"
    return bool(re.search(ending, name, re.IGNORECASE))


def with_hosts_only(text: str) -> str:
    """Each address in the text is cut down to its host."""
    return _ADDRESS.sub(lambda url: shown(url[0]) + "/…" * (shown(url[0]) != url[0]), text)
