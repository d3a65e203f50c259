"""Find a quoted passage in a document's text, also after a new reading has changed that."""

from msgspec import Struct

from memex.document import PAGE_BREAK
from memex.text.normalise import words

_LEAST_LIKENESS = 82
# Enough of a quote to find it; comparing takes longer the more there is.
_PROBE = 400


class Passage(Struct):
    page: int
    # Its folded words as they stand in the text now, which a phrase query finds.
    phrase: str


def locate(text: str, quote: str, page: int | None = None) -> Passage | None:
    """The best match; among equals, the nearest to `page`."""
    wanted = " ".join(words(quote))
    pages = text.split(PAGE_BREAK)
    order = sorted(range(len(pages)), key=lambda index: abs(index + 1 - (page or 1)))
    if not wanted:
        return None
    for index in order:
        # Folded only now, since most quotes are still on their page.
        pages[index] = " ".join(words(pages[index]))
        if f" {wanted} " in f" {pages[index]} ":
            return Passage(index + 1, wanted)
    # Late, since it costs the daemon memory, and most quotes have been found by now.
    from rapidfuzz import fuzz

    best, least = None, float(_LEAST_LIKENESS)
    for index in order:
        # With the start of the next page, since a passage may run over the break.
        here = f"{pages[index]} {''.join(pages[index + 1 : index + 2])[: _PROBE // 2]}"
        probe = wanted[:_PROBE]
        match = fuzz.partial_ratio_alignment(probe, here.ljust(len(probe)), score_cutoff=least)
        if match and match.dest_start < len(pages[index]):
            start = here.rfind(" ", 0, match.dest_start + 1) + 1
            end = f"{pages[index]} ".find(" ", min(match.dest_end - 1, len(pages[index])))
            best, least = Passage(index + 1, pages[index][start:end]), match.score + 0.01
    return best
