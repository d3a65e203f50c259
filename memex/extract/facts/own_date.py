"""Choose a document's own date from those that its text, name and metadata offer."""

import re
from datetime import date, timedelta
from enum import IntEnum

from memex.extract.facts.identifiers import before_references
from memex.extract.model import Extraction, Job
from memex.text.dates import Mention, date_in_name, find_dates, iso_date

# About a full page. A longer text is no letter, and the dates in its sentences are history.
_OPENING_CHARACTERS = 7000
_LEAD_CHARACTERS = 300
_LABEL_REACH = 48
_METADATA_KEYS = ("dcterms:created", "dc:date", "xmp:CreateDate", "dcterms:modified")
# What programs write when they have no clock, and the birthday of a much-copied template.
_PLACEHOLDER_DAYS = {"1904-01-01", "1970-01-01", "1980-01-01", "2000-01-01", "2006-09-16"}
_TABLES = re.compile("csv|separated|sheet|excel|json|/xml")


class Rank(IntEnum):
    OTHER = 0
    IN_SENTENCE = 1
    APART = 2
    LABELLED = 3
    ISSUED = 4


_OTHER = r"""
    birth|born|dob|d\.o\.b|due|payable|deadline|expir|valid|deliver|shipp|ship\b|order\ date|ordered
    |start|end\ date|effective|period|appointment|arriv|depart|check-?(?:in|out)|renew|next|previous
    |accessed|retrieved|download|payment\ date|service\ date|died|death|admi[st]|hire|joined
    |your\ (?:letter|e-?mail|message|order|request|invoice)(?:\ dated)?
    |geb(?:urt|oren|\.)|f(?:ä|ae?)llig|zahlbar|zahlungs|frist|gültig|liefer|leistungs|bestelldat
    |termin|zeitraum|beginn|ablauf|ihre?[mr]?\ (?:schreiben|brief|nachricht|anfrage|bestellung)
    |naissance|née?(?:\(e\))?\ le|échéance|limite|livraison|nacimiento|nacid|vencimiento
    |nascita|nat[oa]\ il|scadenza|geboorte|verval"""
_LABELS = re.compile(
    rf"""(?P<OTHER>\b(?:{_OTHER})\w*(?:\ (?:date|on))?
        |(?:出生|生年月|到期|截止|有效|付款|支払|期限)\w*
        |\b(?:by|until|till|before|since|from|to|through|bis(?:\ zum)?|seit(?:\ dem)?|ab(?:\ dem)?
          |zum|avant\ le|jusqu.au|depuis\ le|hasta\ el|desde\ el)\s+$)
    |(?P<ISSUED>\b(?:(?:invoice|issue|statement|letter|document|publication)\ date|date\ of\ issue
        |issued|published|available\ online|(?:rechnungs|ausstellungs|beleg|brief)datum
        |rechnung\ vom|date\ de\ (?:la\ )?factur\w+|date\ d.émission|fecha\ de\ emisión)\b
        |开票日期|发布日期|発行日)
    |(?P<LABELLED>\b(?:dated?|datum|fecha|data|дата|written|created|posted|sent|stand|released)\b
        |日期|日付)
    |(?P<APART>\b(?:received|accepted|submitted|revised|updated|modified)\b)""",
    re.VERBOSE | re.IGNORECASE,
)
# What may stand between a label and its date.
_AFTER_LABEL = re.compile(r"[\W_]*(?:(?:on|online|am|le|el|is|the)\b[\W_]*){0,2}(?:\w+, )?")
# What stands before a date that has its line to itself: "Köln, den", "Monday,", "# ".
_DATELINE = re.compile(
    r"[\W_]*|(?:.*(?:\s\s|\t))?\W*(?:[\w.()/'-]+,? ){0,3}[\w.()]+, ?(?:\w{1,3} )?"
)
_RANGE = re.compile(r"\s?(?:[-–—~]|to|bis|au|至)\s?")


def own_date(job: Job, extraction: Extraction) -> tuple[str, str] | None:
    """The date and its source: a marked date in the text, else the name, else the metadata."""
    order, language = job.settings.dates.order, extraction.fields["language"]
    # A day's grace, as it is already tomorrow somewhere.
    latest = date.today() + timedelta(days=1)
    rank, day = _best_in_text(extraction, order, latest)
    if day and rank > Rank.IN_SENTENCE:
        return day.isoformat(), "text"
    if named := date_in_name(job.name, order, language):
        return named.isoformat(), "name"
    if day:
        return day.isoformat(), "text"
    for key in _METADATA_KEYS:
        stated = iso_date(extraction.metadata.get(key))
        if stated and "1700" < stated <= latest.isoformat() and stated not in _PLACEHOLDER_DAYS:
            return stated, "metadata"
    return None


def _best_in_text(extraction: Extraction, order: str, latest: date) -> tuple[Rank, date | None]:
    page = next((page for page in extraction.pages if page and not page.isspace()), "")
    text = page[:_OPENING_CHARACTERS]
    mentions = find_dates(text, order, extraction.fields["language"])
    if not mentions:
        return Rank.OTHER, None
    end = len(before_references(text))
    is_short = sum(map(len, extraction.pages)) <= _OPENING_CHARACTERS
    is_table = _TABLES.search(extraction.fields["content_type"])
    best: tuple[Rank, date | None] = Rank.OTHER, None
    for index, mention in enumerate(mentions):
        rank = _rank(text, mentions, index, use_headings=not is_table)
        if is_table or mention.day > latest:
            needed = Rank.LABELLED
        elif mention.doubtful or not (is_short or mention.start < _LEAD_CHARACTERS):
            needed = Rank.APART
        else:
            needed = Rank.IN_SENTENCE
        if rank >= needed and rank > best[0] and mention.start < end:
            best = rank, mention.day
    return best


def _rank(text: str, mentions: list[Mention], index: int, *, use_headings: bool) -> Rank:
    mention = mentions[index]
    line_start = text.rfind("\n", 0, mention.start) + 1
    previous_end = mentions[index - 1].end if index else 0
    before = text[max(line_start, previous_end, mention.start - _LABEL_REACH) : mention.start]
    next_start = mentions[index + 1].start if index + 1 < len(mentions) else None
    if (index and _RANGE.fullmatch(text, previous_end, mention.start)) or (
        next_start and _RANGE.fullmatch(text, mention.end, next_start)
    ):
        return Rank.OTHER
    if labels := list(_LABELS.finditer(before)):
        rank, gap = Rank[str(labels[-1].lastgroup)], before[labels[-1].end() :]
        if _AFTER_LABEL.fullmatch(gap) or (rank is Rank.OTHER and not re.search(r"[.,;] |  ", gap)):
            return rank
    if use_headings and not any(map(str.isalpha, before)):
        column = sum(line_start <= other.start for other in mentions[:index])
        if (heading := _heading(text, line_start, column)) is not None:
            return heading
    rest_of_line = text[mention.end : mention.end + _LABEL_REACH].partition("\n")[0]
    ends_line = sum(map(str.isalpha, re.split(r"\s\s|\t| [-–|·] ", rest_of_line)[0])) <= 4
    if (
        ends_line
        and _DATELINE.fullmatch(before)
        and not re.match(r"\s*[\w-]*\s*\d+[.,]\d", rest_of_line)
    ):
        return Rank.APART
    return Rank.IN_SENTENCE


def _heading(text: str, line_start: int, column: int) -> Rank | None:
    """The rank that the line above gives, as forms put labels over their values."""
    above = text[max(0, line_start - 120) : line_start].rstrip().rpartition("\n")[2]
    if any(map(str.isdigit, above)):
        return None
    # In "date of birth" the last word decides.
    above = re.sub(
        r"(?i)\b(?:date|fecha|data) (?:of|de|di|d')\s?(?!issue|factur|émis|emis)", "", above
    )
    labels = list(_LABELS.finditer(above + " "))
    if column >= len(labels):
        return None
    # A label far from the end of a sentence is not about the next line.
    is_prose = len(above.split()) > 3 * len(labels) + 4 and labels[-1].end() < len(above) - 4
    return None if is_prose else Rank[str(labels[column].lastgroup)]
