"""Identifiers in text: they tie together documents that mention the same thing."""

import re
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

import re2

from memex.extract.model import Extraction

MAX_PER_KIND = 200
_MAX_CANDIDATES = 5000
_MAX_LENGTH = 2000
_NUMBER = r"(?:n[or]\b\.?|n[°º]|number|nummer|numéro|número|id\b|#)"
_VALUE = r"[\s:：#]{0,40}[A-Z/_-]*\d[A-Z0-9]*(?:[-/._][A-Z0-9]+)*"
_NOT_IN_URL = r"""\s<>"`{}|\\^\x{2010}-\x{206f}\x{3000}-\x{303f}\x{ff00}-\x{ffef}\x{a0}«»"""
_INVOICE = (
    rf"\b(?:invoice|rechnungs?|facture|factura|fattura|factuur)[ -]?{_NUMBER}?"
    r"|发票号码?|請求書番号"
)
_REFERENCE = (
    rf"\b(?:(?:reference|ref\.?|réf\.|référence|referenz|order|customer|account|policy|contract"
    rf"|case|claim|booking|tracking|kunden|vertrags|bestell|auftrags|vorgangs|versicherungs)"
    rf"[ -]?{_NUMBER}|(?:reference|ref\.?|réf\.?|référence|referenz) ?:"
    r"|(?:your|our) ref(?:erence|\.)?|aktenzeichen|(?:unser|ihr) zeichen)|订单号|合同编?号"
)
_PATTERNS = {
    "url": rf"\b(?:https?://|ftp://|www\.)[^{_NOT_IN_URL}]+",
    "email": r"[\w.%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    "doi": rf"\b10\.\d{{4,9}}/[^{_NOT_IN_URL}]+",
    "isbn": r"\bISBN(?:-?1[03])?:?\s{0,3}\d(?:[ -]?[\dXx]){9,12}|\b97[89](?:-?\d){10}\b",
    "iban": r"\b[A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?:[ \x{a0}]?[A-Z0-9]){11,30})",
    "invoice": f"(?i:(?:{_INVOICE}){_VALUE})",
    "reference": f"(?i:(?:{_REFERENCE}){_VALUE})",
}
_LABEL = re.compile(f"(?:{_INVOICE}|{_REFERENCE})[\\s:：#]*", re.IGNORECASE)
_DATE_OR_AMOUNT = re.compile(r"\d\d?[./-]\d\d?[./-]\d{2,4}|\d{4}-\d\d-\d\d|\d+\.\d\d|(?:19|20)\d\d")
_REFERENCES_HEADING = re.compile(
    r"\n[\d. #]{0,6}(?:references|bibliography|works cited|literatur\w{0,12}|références|参考文献)"
    r"[ :]{0,3}\n|\n\[1\] ",
    re.IGNORECASE,
)


@cache
def _scanners() -> tuple[Any, list[Any]]:
    """One pass tells which kinds occur at all. RE2 takes linear time on any text."""
    present = re2.Set.SearchSet()
    for pattern in _PATTERNS.values():
        present.Add(pattern)
    present.Compile()
    return present, [re2.compile(pattern.encode()) for pattern in _PATTERNS.values()]


def find_identifiers(text: str) -> dict[str, list[str]]:
    """Each kind's identifiers in their standard form, in order of first mention."""
    data = text.encode()
    present, scanners = _scanners()
    kinds = list(_PATTERNS)
    found = {}
    for index in sorted(present.Match(data) or ()):
        matches = islice(scanners[index].finditer(data), _MAX_CANDIDATES)
        candidates = dict.fromkeys(match.group().decode() for match in matches)
        values = (_STANDARD_FORM[kinds[index]](c) for c in candidates if len(c) <= _MAX_LENGTH)
        if unique := list(dict.fromkeys(filter(None, values)))[:MAX_PER_KIND]:
            found[kinds[index]] = unique
    return found


def before_references(text: str) -> str:
    """The text above its list of references, whose dates and DOIs are other people's."""
    heading = _REFERENCES_HEADING.search(text)
    return text[: heading.start()] if heading else text


def own_doi(extraction: Extraction) -> str | None:
    """The DOI in the metadata, or else the first on the opening page."""
    text = " ".join(str(extraction.metadata.get(key, "")) for key in ("prism:doi", "dc:identifier"))
    if "doi" in extraction.fields["identifiers"]:
        text += "\n" + before_references(extraction.pages[0][:10_000])
    return find_identifiers(text).get("doi", [None])[0] if "10." in text else None


def _trimmed(text: str) -> str:
    """Without the punctuation and brackets of the sentence around it."""
    text = text.partition("](")[0].rstrip(".,;:!?'*_")
    for opening, closing in ("()", "[]"):
        for _ in range(text.count(closing) - text.count(opening)):
            text = text[: text.rindex(closing)].rstrip(".,;:!?'*_")
    return text


def _url(text: str) -> str | None:
    url = _trimmed(text)
    return url if re.match(r"(?:\w+://|www\.[\w-]+\.)[\w\[]", url) else None


def _email(text: str) -> str | None:
    ending = text.rpartition(".")[2].lower()
    is_address = ending.isalpha() and len(ending) > 1 and ending not in ("png", "jpg", "svg", "gif")
    return text.lower().lstrip(".-") if is_address else None


def _isbn(text: str) -> str | None:
    from stdnum import isbn

    digits = re.sub(r"^ISBN(?:-?1[03](?=[:\s]))?|[^\dXx]", "", text)
    # The match may have run on into a number that follows.
    valid = (digits[:length] for length in (13, 10) if isbn.is_valid(digits[:length]))
    return next((str(isbn.compact(number, convert=True)) for number in valid), None)


def _iban(text: str) -> str | None:
    from stdnum import iban

    compact = "".join(text.split())
    # The match may have run on into a word in capitals, such as BIC.
    prefixes = (compact[:length] for length in range(len(compact), 14, -1))
    return next(filter(iban.is_valid, prefixes), None)


def _labelled_number(text: str) -> str | None:
    label = _LABEL.match(text)
    # Below a bare heading such as "Invoice" stands an address as often as a number.
    if not label or re.fullmatch(r"[a-zA-Z]{1,8}\s*\n\s*", label[0]):
        return None
    value = text[label.end() :].upper()
    digits = sum(map(str.isdigit, value))
    return (
        value
        if digits >= max(2, len(value) / 4)
        and 3 <= len(value) <= 40
        and not _DATE_OR_AMOUNT.fullmatch(value)
        else None
    )


_STANDARD_FORM: dict[str, Callable[[str], str | None]] = {
    "url": _url,
    "email": _email,
    "doi": lambda text: _trimmed(text).lower(),
    "isbn": _isbn,
    "iban": _iban,
    "invoice": _labelled_number,
    "reference": _labelled_number,
}
