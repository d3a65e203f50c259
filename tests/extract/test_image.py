import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from memex.config import Settings
from memex.config.settings import Limits
from memex.errors import MemexError
from memex.extract import image
from tests.support.scans import image_file, job_of

GREY = Image.new("RGB", (64, 48), "grey")


def photo(format="JPEG", taken="2021:07:04 23:59:00", latitude=(33.0, 51.0, 36.0)):
    exif = Image.Exif()
    exif.update({Base.Make: "NIKON CORPORATION", Base.Model: "NIKON D750"})
    exif[Base.ImageDescription] = "Fähre".encode()
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = taken
    exif.get_ifd(IFD.GPSInfo).update(
        {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: latitude}
        | {
            GPS.GPSLongitudeRef: "E",
            GPS.GPSLongitude: (151.0, 12.0, 0.0) if any(latitude) else latitude,
        }
    )
    return image_file(GREY, format=format, exif=exif.tobytes())


@pytest.mark.parametrize("format", ["JPEG", "HEIF", "PNG", "WEBP"])
def test_exif_facts(tmp_path, format):
    result = image.read(job_of(tmp_path, photo(format)))
    assert result.fields == {
        "date": "2021-07-04",
        "date_source": "exif",
        "latitude": -33.86,
        "longitude": 151.2,
        "camera": "NIKON D750",
    }
    assert result.metadata["dc:description"] == "Fähre"
    assert (result.status, result.waits_for, result.pages) == ("pending", "turn", [""])


def test_an_unset_clock_and_no_fix_give_no_facts(tmp_path):
    data = photo(taken="0000:00:00 00:00:00", latitude=(0.0, 0.0, 0.0))
    assert image.read(job_of(tmp_path, data)).fields == {"camera": "NIKON D750"}


@pytest.mark.parametrize(("format", "pages"), [("TIFF", 2), ("GIF", 1)])
def test_frames_are_pages_but_not_in_an_animation(tmp_path, format, pages):
    data = image_file(GREY, Image.new("RGB", GREY.size, "red"), format=format)
    assert len(image.read(job_of(tmp_path, data)).pages) == pages


def test_a_tracking_pixel_needs_no_ocr(tmp_path):
    assert image.read(job_of(tmp_path, image_file(Image.new("L", (1, 1))))).status == "ok"


def test_damage_is_named(tmp_path):
    with pytest.raises(MemexError, match="damaged"):
        image.read(job_of(tmp_path, b"\xff\xd8\xff\xe0 and no more"))


@pytest.mark.parametrize(
    ("limits", "cause"), [(Limits(megapixels=1), "4 megapixels"), (Limits(pages=1), "2 pages")]
)
def test_limits(tmp_path, limits, cause):
    data = image_file(*[Image.new("1", (2000, 2000))] * 2, format="TIFF")
    with pytest.raises(MemexError, match=cause):
        image.read(job_of(tmp_path, data, settings=Settings(limits=limits)))
