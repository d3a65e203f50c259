"""Fill in the facts that a reader left open."""

from typing import Any

from memex.document import Fields
from memex.extract.clean import clean_value
from memex.extract.facts.identifiers import find_identifiers, own_doi
from memex.extract.facts.language import detect_language
from memex.extract.facts.own_date import own_date
from memex.extract.facts.titles import is_real_title, real_authors
from memex.extract.formats import MARKDOWN
from memex.extract.model import Extraction, Job

_MAX_TITLE_CHARACTERS = 300


def add_facts(job: Job, extraction: Extraction) -> None:
    text = "\n".join(extraction.pages)
    fields = _from_metadata(extraction) | _known(extraction.fields)
    if fields["content_type"] == MARKDOWN:
        from memex.extract.facts.markdown import note_facts

        fields |= _known(clean_value(note_facts(text, job.settings.dates.order)))
    fields["title"] = " ".join(fields.get("title", "").split())[:_MAX_TITLE_CHARACTERS]
    fields["language"] = detect_language(text)
    fields["identifiers"] = find_identifiers(text)
    extraction.fields = fields
    fields["doi"] = own_doi(extraction)
    if "date" not in fields:
        fields["date"], fields["date_source"] = own_date(job, extraction) or (None, None)
    extraction.fields = _known(fields)


def _from_metadata(extraction: Extraction) -> Fields:
    metadata = extraction.metadata
    count = str(metadata.get("xmpTPg:NPages", ""))
    return _known(
        {
            "title": next(filter(is_real_title, _strings(metadata.get("dc:title"))), None),
            "authors": real_authors(_strings(metadata.get("dc:creator"))),
            "pages": int(count) if count.isdecimal() and len(count) < 9 else len(extraction.pages),
        }
    )


def _strings(value: Any) -> list[str]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]


def _known(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
