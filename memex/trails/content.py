"""Associations through content: shared words, a named subject, or nearly the same text."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import TypeVar

from memex.catalog.store import Store
from memex.document import Document
from memex.search.embedded.likeness import Likeness, Profile, sample
from memex.search.entry import text_or_nothing
from memex.text.normalise import words
from memex.trails.evidence import Evidence

T = TypeVar("T")

_TEXT_WORDS, _HEADING_WORDS = 50, 200
_CANDIDATES = 40
# A score under this share of the document's own is chance.
_LEAST_LIKENESS = 0.08
_WORDS_SHOWN, _FEWEST_WORDS = 5, 2
_TWINS_TRIED, _TWIN_LIKENESS = 3, 0.6


def by_content(
    store: Store, likeness: Likeness, document: Document, text: str, limit: int
) -> Iterator[Evidence]:
    profile = likeness.profile(text, document.layers.extracted.get("language"))
    scores = likeness.holding(_first(profile, _TEXT_WORDS), "text", max(limit + 1, _CANDIDATES))
    best = max(scores.values(), default=1)
    scores.pop(document.id, None)
    alike = {id: score / best for id, score in scores.items() if score / best >= _LEAST_LIKENESS}
    ours = words(sample(text))
    twins = (id for id in islice(alike, _TWINS_TRIED) if alike[id] >= _TWIN_LIKENESS)
    for id in twins:
        if share := _sameness(ours, words(sample(text_or_nothing(store.archive.text, id)))):
            yield Evidence(id, 0.98, f"Both have nearly the same text ({share:.0%})")
            del alike[id]
            break
    shared = likeness.shared(islice(profile, _TEXT_WORDS), list(alike), _WORDS_SHOWN)
    for id, common in shared.items():
        if len(common) >= _FEWEST_WORDS:
            yield Evidence(id, 0.7 * alike[id], f"Both speak of {', '.join(common)}")
    yield from _named(store, likeness, document, ours, profile)


def _named(
    store: Store, likeness: Likeness, document: Document, text: list[str], profile: Profile
) -> Iterable[Evidence]:
    """Documents whose name or title stands in this one, as those of the pages that it cites."""
    telling = _first(profile, _HEADING_WORDS)
    top = max(telling.values(), default=1)
    folded = f" {' '.join(text)} "
    bearers: dict[str, dict[str, str]] = {}
    for other in filter(None, map(store.catalog.get, likeness.holding(telling, "heading", 25))):
        for heading in (os.path.splitext(other.file_name)[0], str(other.fields()["title"])):
            bearers.setdefault(" ".join(words(heading)), {}).setdefault(other.id, heading)
    best: dict[str, Evidence] = {}
    for phrase, headings in bearers.items():
        weight = max((profile.get(word, 0) for word in phrase.split()), default=0)
        # An everyday word, or what many files are called, is no mention of one of them.
        is_telling = len(headings) <= 2 and (" " in phrase or likeness.is_rare(phrase))
        if not (weight and is_telling and f" {phrase} " in folded):
            continue
        strength = 0.6 * (weight / top) ** 0.5
        for id, heading in headings.items():
            if id not in best or strength > best[id].strength:
                best[id] = Evidence(id, strength, f"{document.file_name} mentions “{heading}”")
    return best.values()


def _first(profile: Profile, count: int) -> Profile:
    return dict(islice(profile.items(), count))


def _sameness(ours: list[str], theirs: list[str]) -> float:
    """How alike a scan and its original are, or 0. Two bills of one form differ in numbers."""
    share = _overlap(set(pairwise(ours)), set(pairwise(theirs)))
    return share if share >= 0.7 and _overlap(_numbers(ours), _numbers(theirs)) >= 0.75 else 0


def _numbers(text: list[str]) -> set[str]:
    return {word for word in set(text) if any(map(str.isdigit, word))}


def _overlap(ours: set[T], theirs: set[T]) -> float:
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1
