"""The direct reader of pictures: their size, pages and EXIF facts. Their text is left to OCR."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import IO, Any

from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import GPS, IFD, Base

from memex.config.settings import Limits
from memex.document import Fields
from memex.errors import MemexError
from memex.extract import ocr
from memex.extract.model import Extraction, Job

# `limits.megapixels` takes the place of Pillow's own limit, which refuses a scanned poster.
Image.MAX_IMAGE_PIXELS = None

# Named, since Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP", "AVIF", "JPEG2000", "PPM", "ICO", "PSD")
# The further frames of other formats are animation, layers or previews.
_PAGED = ("TIFF", "HEIF")
_SMALLEST_SIDE = 12
_TEXT_TAGS = {
    Base.Make: "tiff:Make",
    Base.Model: "tiff:Model",
    Base.Software: "tiff:Software",
    Base.Orientation: "tiff:Orientation",
    Base.Artist: "dc:creator",
    Base.Copyright: "dc:rights",
    Base.ImageDescription: "dc:description",
    Base.XPTitle: "dc:title",
    Base.XPKeywords: "dc:subject",
    Base.XPComment: "w:Comments",
    Base.ExposureTime: "exif:ExposureTime",
    Base.FNumber: "exif:FNumber",
    Base.FocalLength: "exif:FocalLength",
    Base.ISOSpeedRatings: "exif:IsoSpeedRatings",
}


def read(job: Job) -> Extraction:
    """A picture's facts, `pending` until OCR has looked at each page."""
    with open_image(job.path, job.settings.limits) as picture:
        width, height = picture.size
        metadata = {"tiff:ImageWidth": str(width), "tiff:ImageLength": str(height)}
        # Damaged EXIF data is common, and no reason to give up the picture.
        with suppress(OSError, SyntaxError, ValueError, TypeError):
            metadata |= _exif_metadata(picture.getexif())
        count = page_count(picture, job.settings.limits)
    metadata["xmpTPg:NPages"] = str(count)
    extraction = Extraction(pages=[""] * count, metadata=metadata, fields=_facts(metadata))
    return ocr.awaiting(extraction, range(count if min(width, height) >= _SMALLEST_SIDE else 0))


@contextmanager
def open_image(file: str | IO[bytes], limits: Limits, index: int = 0) -> Iterator[Image.Image]:
    """One page of a picture, not yet decoded. Damage met while using it is a `MemexError`."""
    try:
        with _identified(file) as picture:
            if index:
                picture.seek(index)
            megapixels = picture.width * picture.height / 1e6
            if megapixels > limits.megapixels:
                allowed = f"limits.megapixels allows {limits.megapixels:,}"
                raise MemexError(f"It has {megapixels:,.0f} megapixels; {allowed}.")
            yield picture
    except UnidentifiedImageError:
        raise MemexError("The picture is damaged, or of an unknown format.") from None
    except (OSError, SyntaxError, EOFError, ValueError) as error:
        raise MemexError(f"The picture is damaged: {error}.") from None


def page_count(picture: Image.Image, limits: Limits) -> int:
    count: int = getattr(picture, "n_frames", 1) if picture.format in _PAGED else 1
    if count > limits.pages:
        raise MemexError(f"It has {count:,} pages; limits.pages allows {limits.pages:,}.")
    return count


def _identified(file: str | IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        import pillow_heif

        pillow_heif.register_heif_opener()
        return Image.open(file, formats=["HEIF"])


def _exif_metadata(exif: Image.Exif) -> dict[str, str]:
    tags = {**exif, **exif.get_ifd(IFD.Exif)}
    metadata = {key: text for tag, key in _TEXT_TAGS.items() if (text := _text(tags.get(tag, "")))}
    if taken := _moment(tags.get(Base.DateTimeOriginal) or tags.get(Base.DateTimeDigitized)):
        metadata |= {"exif:DateTimeOriginal": taken, "dcterms:created": taken}
    if changed := _moment(tags.get(Base.DateTime)):
        metadata["dcterms:modified"] = changed
    return metadata | _place(exif.get_ifd(IFD.GPSInfo))


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode("utf-16-le", "ignore")
    elif isinstance(value, str):
        # EXIF asks for ASCII, writers put UTF-8 there, and Pillow decodes it as Latin-1.
        with suppress(UnicodeError):
            value = value.encode("latin-1").decode()
    return str(value).strip("\0 ")


def _moment(value: Any) -> str | None:
    try:
        return datetime.strptime(_text(value)[:19], "%Y:%m:%d %H:%M:%S").isoformat()
    except ValueError:
        return None


def _place(gps: Mapping[int, Any]) -> dict[str, str]:
    def degrees(tag: GPS, side: GPS) -> float:
        size = sum(float(part) / 60.0**power for power, part in enumerate(gps.get(tag, ())))
        return -size if gps.get(side) in ("S", "W") else size

    try:
        latitude = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef)
        longitude = degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef)
    except (TypeError, ValueError):
        return {}
    # A camera without a fix writes zeros, or zero divided by zero.
    if not (abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)):
        return {}
    return {"geo:lat": f"{latitude:.6f}", "geo:long": f"{longitude:.6f}"}


def _facts(metadata: dict[str, str]) -> Fields:
    fields: Fields = {}
    if taken := metadata.get("exif:DateTimeOriginal"):
        fields |= {"date": taken[:10], "date_source": "exif"}
    if "geo:lat" in metadata:
        fields |= {"latitude": float(metadata["geo:lat"]), "longitude": float(metadata["geo:long"])}
    make, model = metadata.get("tiff:Make", ""), metadata.get("tiff:Model", "")
    # Many models start with their maker's name.
    repeated = model.lower().startswith(make.lower().partition(" ")[0])
    if camera := model if repeated else f"{make} {model}".strip():
        fields["camera"] = camera
    return fields
