"""Open a PDF, or say why not."""

from pypdfium2 import PdfDocument, PdfiumError, raw

from memex.errors import MemexError
from memex.extract.model import Job


class LockedError(MemexError):
    """The PDF needs a password, or another than the one given."""


def open_pdf(job: Job) -> PdfDocument:
    document = _unlocked(job.path, job.password)
    pages, limit = len(document), job.settings.limits.pages
    if pages > limit:
        document.close()
        raise MemexError(f"It has {pages:,} pages; limits.pages allows {limit:,}.")
    if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        document.init_forms()
    return document


def _unlocked(path: str, password: str | None) -> PdfDocument:
    # One password is tried on many files, some of which open without any.
    for attempt in dict.fromkeys([None, password]):
        try:
            return PdfDocument(path, attempt)
        except PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_SECURITY:
                raise MemexError("The PDF is encrypted with a certificate or DRM.") from None
            if error.err_code != raw.FPDF_ERR_PASSWORD:
                raise MemexError("The PDF is damaged or incomplete.") from None
    raise LockedError("It needs a password.")
