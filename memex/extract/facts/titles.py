"""Tell titles and authors from what programs fill in when the user gave none."""

import re

_PLACEHOLDER_TITLE = re.compile(
    r"""^(?:microsoft\ (?:office\ )?(?:word|powerpoint|excel)\ -\ |[a-z]:\\|/\w+/)
    |\.(?:docx?|xlsx?|pptx?|od[tsp]|rtf|txt|pdf|dvi|tex|ps|eps|indd|qx[dp]|jpe?g|png|tiff?)$
    |^\(?(?:untitled(?:\ document)?|no\ title|title|unknown|unspecified|none|unbenannt|ohne\ titel
      |sans\ titre|document|dokument|slide|folie|diapositive|presentation|book|mappe|layout
      |(?:powerpoint|word)[ -](?:presentation|präsentation|document)|présentation\ powerpoint
      |scan(?:ned\ (?:document|image))?|无标题|無題|幻灯片)[ _-]?\d*\)?$""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER_AUTHORS = {
    *("admin", "administrator", "anonymous", "author", "autor", "owner", "unknown", "user"),
    *("microsoft office user", "windows user", "openpyxl", "python-docx", "apache poi"),
}


def is_real_title(title: str) -> bool:
    return any(map(str.isalnum, title)) and not _PLACEHOLDER_TITLE.search(title.strip())


def real_authors(names: list[str]) -> list[str]:
    """Commas are left alone: `Bush, Vannevar` is one name."""
    split = (" ".join(name.split()) for joined in names for name in joined.split(";"))
    return [n for n in dict.fromkeys(split) if n and n.lower() not in _PLACEHOLDER_AUTHORS]
