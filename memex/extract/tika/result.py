"""Turn what Tika found, in process or on a server, into an extraction."""

import re
from collections.abc import Mapping
from typing import Any

from memex.extract.model import Extraction, Job, collapse

_MAX_JAVA_INT = 2**31 - 1
# These describe the call, not the file.
_ABOUT_THE_CALL = ("resourceName", "Content-Length", "X-TIKA:", "tk:")


def text_limit(job: Job) -> int:
    """The characters to ask for: some past the limit show that the text was cut."""
    return min(job.settings.limits.text_characters + 1000, _MAX_JAVA_INT)


def from_tika(text: str, metadata: Mapping[str, Any], error: str | None = None) -> Extraction:
    """`error` is the text of Tika's exception. Text found before it is kept."""
    values = collapse({k: v for k, v in metadata.items() if not k.startswith(_ABOUT_THE_CALL)})
    if isinstance(values.get("Content-Type"), list):
        values["Content-Type"] = values["Content-Type"][0]
    values["X-TIKA:Parsed-By"] = metadata.get("X-TIKA:Parsed-By") or ["org.apache.tika"]
    pages = [re.sub(r"\n{3,}", "\n\n", page).strip() for page in text.split("\f")]
    extraction = Extraction(pages=pages if any(pages) else [], metadata=values)
    if error is None:
        return extraction
    # Tika reports its errors as text alone.
    if re.search("encrypted|password", error, re.IGNORECASE):
        return extraction.lock()
    extraction.status = "ok" if extraction.pages else "failed"
    cause = re.sub(r"@[0-9a-f]+\b", "", error.strip().partition("\n")[0])[:300]
    extraction.reason = f"Tika could not read {'all of ' if extraction.pages else ''}it: {cause}"
    return extraction
