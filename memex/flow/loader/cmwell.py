"""Send subjects to a server that speaks CM-Well's `POST /_in`."""

import gzip
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain, islice
from typing import NamedTuple
from urllib.parse import urlencode

import msgspec
import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, LocationParseError, SSLError

from memex.errors import UsageError
from memex.flow.loader.subjects import Subject
from memex.flow.loader.tally import Tally

MOST_REQUESTS = 1000
_BATCH_BYTES = 25 << 10
_TIMEOUT = urllib3.Timeout(connect=10, read=120)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 30.0
# A wrong address should not take the whole patience to show.
_FIRST_CONTACT_SECONDS = 5.0
_TRIES = 8
_REFUSALS_OF_ALL = 200
_REPLY_BYTES = 1 << 16


class _Verdict(Enum):
    TAKEN = auto()
    BUSY = auto()
    ABSENT = auto()
    DROPPED = auto()
    ERROR = auto()
    REFUSED = auto()
    HOPELESS = auto()


class _Reply(NamedTuple):
    verdict: _Verdict
    reason: str = ""
    retry_after: float = 0.0


@dataclass
class _Batch:
    subjects: list[Subject]
    tries: int = 0
    sent_at: float = 0.0


class Server:
    """Where to send, and how."""

    def __init__(
        self, host: str, port: int | None, token: str | None, backpressure: int, patience: float
    ) -> None:
        if not 1 <= backpressure <= MOST_REQUESTS:
            raise UsageError(f"The backpressure must lie between 1 and {MOST_REQUESTS}.")
        if token and not (token.strip().isascii() and token.strip().isprintable()):
            raise UsageError("The token holds characters that a header cannot.")
        self.url = _address(host, port)
        self.backpressure, self.patience = backpressure, patience
        self._headers = {"Content-Type": "text/plain; charset=UTF-8", "Content-Encoding": "gzip"}
        if token:
            self._headers["X-CM-WELL-TOKEN"] = token.strip()

    def send(self, subjects: Iterable[Subject], query: Mapping[str, str], tally: Tally) -> None:
        """An empty value in the query is a flag."""
        parts = (urlencode({name: value}) if value else name for name, value in query.items())
        url = f"{self.url}?{'&'.join(parts)}"
        threads = ThreadPoolExecutor(self.backpressure, "memex-send")
        with urllib3.PoolManager(maxsize=self.backpressure, retries=False) as pool:
            try:
                _Sending(self, tally).run(
                    _batches(subjects), lambda batch: threads.submit(self._post, pool, url, batch)
                )
            finally:
                threads.shutdown(wait=False, cancel_futures=True)

    def _post(self, pool: urllib3.PoolManager, url: str, batch: _Batch) -> _Reply:
        body = gzip.compress(b"".join(subject.text for subject in batch.subjects), 3)
        try:
            # A redirect would carry the token elsewhere.
            with pool.request(
                "POST",
                url,
                body=body,
                headers=self._headers,
                timeout=_TIMEOUT,
                redirect=False,
                preload_content=False,
            ) as response:
                text = response.read(_REPLY_BYTES)
        except ConnectTimeoutError as error:
            why = getattr(error.__cause__, "strerror", None) or "no answer"
            return _Reply(_Verdict.ABSENT, f"{self.url} cannot be reached: {why}.")
        except SSLError as error:
            return _Reply(_Verdict.HOPELESS, f"{self.url} is not secure: {error}")
        except (HTTPError, OSError):
            return _Reply(_Verdict.DROPPED, "The connection broke before the server answered.")
        pause = response.headers.get("Retry-After", "")
        return _Reply(
            _verdict(response.status),
            f"The server answered {response.status}: {_message(text) or response.reason}",
            min(float(pause), _LONGEST_PAUSE) if pause.isdecimal() else 0.0,
        )


class _Sending:
    """Decides what goes out when. Only the requests run in other threads."""

    def __init__(self, server: Server, tally: Tally) -> None:
        self._server, self._tally = server, tally
        self._waiting: deque[_Batch] = deque()
        # A busy server halves this; each success adds a little.
        self._window = float(server.backpressure)
        self._pause = self._paused_at = self._resume_at = 0.0
        self._stuck_since: float | None = None
        self._has_answered = self._has_taken = False
        self._refusals: list[str] = []
        self._stopped = ""

    def run(self, fresh: Iterator[_Batch], submit: Callable[[_Batch], Future[_Reply]]) -> None:
        flying: dict[Future[_Reply], _Batch] = {}
        while True:
            room = self._server.backpressure - len(flying) - len(self._waiting)
            self._waiting.extend(islice(fresh, max(room, 0)))
            if not flying and (self._stopped or not self._waiting):
                break
            left = self._resume_at - time.monotonic()
            is_open = left <= 0 and not self._stopped
            while is_open and self._waiting and len(flying) < int(self._window):
                batch = self._waiting.popleft()
                batch.sent_at = time.monotonic()
                flying[submit(batch)] = batch
            timeout = min(left, 1) if left > 0 else 1
            if not flying:
                time.sleep(timeout)
            for future in wait(flying, timeout, FIRST_COMPLETED).done:
                self._settle(flying.pop(future), future.result())
            self._tally.tick()
        for batch in chain(self._waiting, fresh):
            self._fail(batch, self._stopped)

    def _settle(self, batch: _Batch, reply: _Reply) -> None:
        verdict = reply.verdict
        self._has_answered |= verdict is not _Verdict.ABSENT
        batch.tries += verdict in (_Verdict.DROPPED, _Verdict.ERROR)
        is_suspect = verdict is _Verdict.ERROR and len(batch.subjects) > 1
        if verdict is _Verdict.TAKEN:
            self._succeed(batch)
        elif verdict is _Verdict.HOPELESS:
            self._waiting.append(batch)
            self._stop(reply.reason)
        elif verdict is _Verdict.REFUSED or batch.tries >= (1 if is_suspect else _TRIES):
            self._split(batch, reply.reason)
        else:
            self._waiting.append(batch)
            self._back_off(batch, reply)

    def _succeed(self, batch: _Batch) -> None:
        self._has_taken, self._pause, self._stuck_since = True, 0.0, None
        self._window = min(self._window + 1 / self._window**0.5, self._server.backpressure)
        for subject in batch.subjects:
            self._tally.succeed("sent", subject.key)

    def _split(self, batch: _Batch, reason: str) -> None:
        if half := len(batch.subjects) // 2:
            self._waiting.extendleft((_Batch(batch.subjects[half:]), _Batch(batch.subjects[:half])))
            return
        self._pause = 0.0
        self._fail(batch, reason)
        if not self._has_taken and len(self._refusals) < _REFUSALS_OF_ALL:
            self._refusals.append(reason)
            if self._refusals == [reason] * _REFUSALS_OF_ALL:
                self._stop(reason)

    def _back_off(self, batch: _Batch, reply: _Reply) -> None:
        now = time.monotonic()
        self._stuck_since = self._stuck_since or now
        patience = self._server.patience
        if not self._has_answered:
            patience = min(patience, _FIRST_CONTACT_SECONDS)
        left = self._stuck_since + patience - now
        if left <= 0:
            self._stop(f"{reply.reason} Nothing was taken for {patience:g} s.")
        # The requests that were in flight together count as one sign.
        elif batch.sent_at >= self._paused_at:
            self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
            self._paused_at, self._window = now, max(self._window / 2, 1)
        pause = min(max(self._pause, reply.retry_after), left)
        self._resume_at = max(self._resume_at, now + pause)

    def _stop(self, reason: str) -> None:
        self._stopped = self._stopped or reason

    def _fail(self, batch: _Batch, reason: str) -> None:
        for subject in batch.subjects:
            self._tally.fail(reason, subject.text, key=subject.key)


def _address(host: str, port: int | None) -> str:
    """The host may be a name, a name with a port, or a URL."""
    if host.count(":") > 1 and not {"/", "["} & set(host):
        host = f"[{host}]"
    try:
        url = urllib3.util.parse_url(host.strip() if "://" in host else f"http://{host.strip()}")
    except LocationParseError:
        url = urllib3.util.Url()
    if not url.host or url.scheme not in ("http", "https") or url.auth:
        raise UsageError("The host is not a name or an http(s) address without a password.")
    if port is not None and not 0 < port < 65536:
        raise UsageError("The port must lie between 1 and 65535.")
    path = (url.path or "").rstrip("/").removesuffix("/_in")
    return urllib3.util.Url(url.scheme, None, url.host, port or url.port, f"{path}/_in").url


def _batches(subjects: Iterable[Subject]) -> Iterator[_Batch]:
    batch: list[Subject] = []
    size = 0
    for subject in subjects:
        if batch and size + len(subject.text) > _BATCH_BYTES:
            yield _Batch(batch)
            batch, size = [], 0
        batch.append(subject)
        size += len(subject.text)
    if batch:
        yield _Batch(batch)


def _verdict(status: int) -> _Verdict:
    if 200 <= status < 300:
        return _Verdict.TAKEN
    if status in (408, 429, 502, 503, 504):
        return _Verdict.BUSY
    if status < 400 or status in (401, 404, 405, 501):
        return _Verdict.HOPELESS
    return _Verdict.REFUSED if status < 500 else _Verdict.ERROR


def _message(body: bytes) -> str:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        said = msgspec.json.decode(body, type=dict[str, object])
        return str(said.get("error") or said.get("message") or "")
    return body[:200].decode(errors="replace").strip()
