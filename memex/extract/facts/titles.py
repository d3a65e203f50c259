"""Tell titles and authors from what programs fill in when the user gave none."""

import re

_PLACEHOLDER_TITLE = re.compile(
    r"""^(?:microsoft\ (?:office\ )?(?:word|powerpoint|excel)|adobe\ \w+)\ -\s
    | \.(?:docx?|rtf|od[tps]|txt|md|tex|dvi|e?ps|pdf|pptx?|xlsx?|indd|qx[dp]|cdr|pages|html?)$
    | \.(?:tiff?|jpe?g|png)$
    | ^\(?(?:untitled|unbenannt|unknown|unspecified|no\ title|title|none|anonymous|ohne\ titel
        |sans\ (?:titre|nom)|(?:scanned\ |untitled\ |word\ )?(?:do[ck]ument|image)|scan|print|layout
        |slide|folie|diapositive|book|mappe|(?:powerpoint[\ -])?pr[eéä]sentation(?:\ powerpoint)?
        |无标题|未命名|無題|幻灯片)[\W\d_]*$
    | ^(?:[a-z]:\\|/\w+/|\\\\|https?:|file:)
    | ^(?=.*\d{5})[a-z\d_.-]+$
    | ^[\W\d_]*$""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER_AUTHORS = {
    *("admin", "administrator", "anonymous", "author", "autor", "owner", "unknown", "user"),
    *("microsoft office user", "windows user", "openpyxl", "python-docx", "apache poi"),
}


def is_real_title(title: str) -> bool:
    return not _PLACEHOLDER_TITLE.search(title.strip())


def real_authors(names: list[str]) -> list[str]:
    """Commas are left alone: `Bush, Vannevar` is one name."""
    split = (
        " ".join(name.strip("\ufffd").split()) for joined in names for name in joined.split(";")
    )
    return [n for n in dict.fromkeys(split) if n and n.lower() not in _PLACEHOLDER_AUTHORS]
