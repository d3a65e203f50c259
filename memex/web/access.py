"""The token, and who may use it from where."""

import hmac
import ipaddress
import os
import re
import secrets
import tempfile
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from memex.config.web import Web
from memex.errors import SettingsError

_TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)


def load_token(path: Path) -> str:
    """The home's token, made on first use, and readable by its owner alone."""
    if not path.exists() or not path.read_bytes().strip():
        descriptor, draft = tempfile.mkstemp(prefix=".token-", dir=path.parent)
        with open(descriptor, "w") as file:
            file.write(secrets.token_urlsafe(32))
        os.replace(draft, path)
    if path.stat().st_mode & 0o077:
        path.chmod(0o600)
    token = path.read_text("ascii", "replace").strip()
    if not _TOKEN.fullmatch(token):
        raise SettingsError(
            f"{path} must hold at least 16 letters or digits, and no spaces.",
            "Delete it, and memex makes a new one.",
        )
    return token


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


class Access:
    def __init__(self, token: str, settings: Web) -> None:
        self.token = token
        # The cookie does not give the token away. Browsers share cookies between ports, so each
        # home needs its own name.
        self.cookie_name = f"memex-{self._derived('name')[:8]}"
        self.cookie = self._derived("session")
        self._names = {_host_name(name) for name in (settings.host, *settings.names)}
        self._is_public = not is_loopback(settings.host)

    def is_token(self, given: str) -> bool:
        return _same(given.strip(), self.token)

    def is_cookie(self, given: str) -> bool:
        return _same(given, self.cookie)

    def is_own_host(self, header: str) -> bool:
        """A stranger's name may be made to point here; a bare address cannot."""
        name = _host_name(header)
        is_known = is_loopback(name) or name in self._names
        return bool(name) and (is_known or (self._is_public and _address(name) is not None))

    def _derived(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _host_name(text: str) -> str:
    try:
        return urlsplit(text if "://" in text else f"//{text}").hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
