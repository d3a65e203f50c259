"""Made-up catalogues, and the same transformations in Metafacture's Fix and in Catmandu's."""

import json
import random
from collections.abc import Callable, Iterator

LESSON_FIX = """\
move_field("type.key", "pub_type")
replace_all("pub_type", "/type/", "")
retain("title", "publish_date", "pub_type")
"""
_DISTINCT = 2000
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiouäé"]
# A field of the output, and the MARC fields and the subfield that it comes from.
_COPIED = [
    ("isbn", "020", "a"),
    ("language", "041", "a"),
    ("dewey", "082", "a"),
    ("creator", "100", "a"),
    ("lifespan", "100", "d"),
    ("title", "245", "a"),
    ("subtitle", "245", "b"),
    ("statement", "245", "c"),
    ("edition", "250", "a"),
    ("place", "264", "a"),
    ("publisher", "264", "b"),
    ("year", "264", "c"),
    ("extent", "300", "a"),
    ("series", "490", "a"),
    ("note", "500", "a"),
    ("summary", "520", "a"),
    ("subject", "650", "a"),
    ("aspect", "650", "x"),
    ("contributor", "700", "a"),
    ("link", "856", "u"),
]


def _words(chance: random.Random, count: int) -> str:
    words = ("".join(chance.choices(_SYLLABLES, k=chance.randint(2, 4))) for _ in range(count))
    return " ".join(words).capitalize()


def _book(chance: random.Random) -> dict[str, object]:
    """Shaped like a record of the Open Library."""

    def digits(count: int) -> str:
        return str(chance.randrange(10 ** (count - 1), 10**count))

    def several(count: int, make: Callable[[], object]) -> list[object]:
        return [make() for _ in range(chance.randint(1, count))]

    stamp = {"type": "/type/datetime", "value": f"20{digits(2)}-04-01T03:28:50.{digits(6)}"}
    return {
        "publishers": [_words(chance, 5)],
        "identifiers": {"librarything": [digits(6)], "goodreads": [digits(7)]},
        "covers": [int(digits(6))],
        "local_id": several(6, lambda: f"urn:shelf:{digits(14)}"),
        "lc_classifications": several(4, lambda: f"JA{digits(2)} .S{digits(2)} {digits(4)}"),
        "key": f"/books/OL{digits(7)}M",
        "authors": several(2, lambda: {"key": f"/authors/OL{digits(6)}A"}),
        "publish_places": [_words(chance, 2)],
        "subjects": several(6, lambda: _words(chance, 2)),
        "pagination": f"{digits(3)} p. ;",
        "source_records": several(
            18, lambda: f"marc:batch_{digits(24)}.mrc:{digits(9)}:{digits(4)}"
        ),
        "title": _words(chance, 3),
        "dewey_decimal_class": [digits(3)],
        "notes": {"type": "/type/text", "value": f"{_words(chance, 4)}.\n{_words(chance, 2)}."},
        "number_of_pages": int(digits(3)),
        "languages": [{"key": "/languages/eng"}],
        "lccn": [digits(8)],
        "isbn_10": [digits(10)],
        "publish_date": f"19{digits(2)}",
        "publish_country": "mau",
        "by_statement": _words(chance, 3),
        "works": [{"key": f"/works/OL{digits(7)}W"}],
        "type": {"key": "/type/edition"},
        "oclc_numbers": [digits(8)],
        "latest_revision": int(digits(2)),
        "revision": int(digits(2)),
        "created": stamp,
        "last_modified": stamp,
    }


def json_lines(count: int) -> Iterator[str]:
    chance = random.Random(1)
    lines = [json.dumps(_book(chance), ensure_ascii=False) + "\n" for _ in range(_DISTINCT)]
    return (lines[number % _DISTINCT] for number in range(count))


def _marc_fields(chance: random.Random) -> str:
    codes: dict[str, str] = {"035": "a", "040": "abc", "336": "ab", "337": "ab", "338": "ab"}
    for _, tag, code in _COPIED:
        codes[tag] = codes.get(tag, "") + code
    parts = []
    for tag in sorted(codes):
        most = 4 if tag in ("020", "035", "500", "650", "700") else 1
        for _ in range(
            chance.randint(1 if tag in ("245", "264") else 0, most) or chance.random() < 0.6
        ):
            parts.append(f'<datafield tag="{tag}" ind1="1" ind2=" ">')
            for code in codes[tag]:
                text = _words(chance, 30 if tag == "520" else 3) + chance.choice(
                    ("", " /", " :", ".")
                )
                parts.append(f'<subfield code="{code}">{text}</subfield>')
            parts.append("</datafield>")
    return "\n".join(parts)


def marcxml(count: int) -> Iterator[str]:
    chance = random.Random(2)
    fields = [_marc_fields(chance) for _ in range(_DISTINCT)]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<collection xmlns="http://www.loc.gov/MARC21/slim">\n'
    for number in range(count):
        yield "<record><leader>00000nam a2200000 c 4500</leader>\n"
        yield f'<controlfield tag="001">{number}</controlfield>\n{fields[number % _DISTINCT]}'
        yield "</record>\n"
    yield "</collection>\n"


def long_fix(for_catmandu: bool) -> str:
    """About 200 lines. Catmandu reads MARC by `marc_map`, and has no `[]` in its names."""
    lines = ['marc_map("001", "id")' if for_catmandu else 'copy_field("001", "id")']
    lines.append('prepend("id", "urn:book:")')
    names = [name if for_catmandu else f"{name}[]" for name, _, _ in _COPIED]
    for name, (bare, tag, code) in zip(names, _COPIED, strict=True):
        if for_catmandu:
            lines += [f'set_array("{name}")', f'marc_map("{tag}{code}", "{name}.$append")']
        else:
            lines += [f'add_array("{name}")', f'do list(path: "{tag}??", "var": "$i")']
            lines += [f'  copy_field("$i.{code}", "{name}.$append")', "end"]
        lines += [
            f'replace_all("{name}.*", "[ /:.]+$", "")',
            f'trim("{name}.*")',
            f'uniq("{name}")',
        ]
        test = f'any_match("{name}.*", "^[BDF].*$")'
        lines += [f"if {test}", f'  add_field("early.{bare}", "yes")', "end"]
    lines.append("retain(" + ", ".join(f'"{name}"' for name in ["id", "early", *names]) + ")")
    return "\n".join(lines) + "\n"
