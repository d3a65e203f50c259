"""Whole files: faults on single pages, growing scans, and pictures inside other files."""

from concurrent.futures import Future

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from memex.config import Settings
from memex.errors import NotFoundError, WorkerCrash
from memex.extract import image, ocr
from memex.extract.ocr.page import read_picture
from tests.support.scans import ENGLISH, image_file, job_of, joined_pdf, scanned_pdf, text_pdf

TEXTS = ["The first page is about herons", "The second is torn", "The third is about egrets"]


def tiff(*pages):
    return image_file(*pages, format="TIFF", compression="tiff_lzw")


class Crashing:
    """A pool whose worker dies on the second page, so many times."""

    def __init__(self, pool, times):
        self.size, self._pool, self._times = pool.size, pool, times

    def submit(self, function, job, index):
        if index != 1 or not self._times:
            return self._pool.submit(function, job, index)
        self._times -= 1
        future = Future()
        future.set_exception(WorkerCrash("Its parser crashed (Segmentation fault)."))
        return future

    def run(self, *task):
        return self.submit(*task).result()


def test_one_bad_page_does_not_lose_the_others(tmp_path, pool):
    job = job_of(tmp_path, tiff(*TEXTS))
    result = ocr.recognise(job, image.read(job), Crashing(pool, times=9))
    assert result.pages == [TEXTS[0], "", TEXTS[2]]
    assert result.status == "failed"
    assert result.reason == "OCR failed on page 2. Its parser crashed (Segmentation fault)."


def test_a_page_outlives_one_crash(tmp_path, pool):
    job = job_of(tmp_path, tiff(*TEXTS))
    result = ocr.recognise(job, image.read(job), Crashing(pool, times=1))
    assert (result.status, result.pages) == ("ok", TEXTS)


def test_a_picture_that_is_cut_off(read):
    result = read(image_file(ENGLISH, format="JPEG")[:9000])
    assert result.status == "failed"
    assert "damaged" in result.reason


def test_pictures_inside_a_file(tmp_path):
    pictures = [image_file(TEXTS[0]), b"a drawing", image_file(Image.new("L", (9, 9)))]
    result = ocr.recognise_pictures(job_of(tmp_path, b""), [*pictures, image_file(TEXTS[2])])
    assert (result.status, result.pages) == ("ok", [f"{TEXTS[0]}\n\n{TEXTS[2]}"])


@pytest.mark.parametrize("pack", [scanned_pdf, tiff, text_pdf])
@pytest.mark.parametrize(
    ("new", "leads"),
    [
        (["Pay 100 euros", "Second", "Third"], True),
        (["Pay 100 euros", "Second"], True),
        (["Pay 100 euros"], False),
        (["Pay 108 euros", "Second", "Third"], False),
        (["Pay 100 euros", "Second.", "Third"], False),
        (["Second", "Pay 100 euros", "Third"], False),
    ],
)
def test_same_leading_pages(tmp_path, pack, new, leads):
    old = job_of(tmp_path, pack("Pay 100 euros", "Second"))
    assert ocr.same_leading_pages(old, job_of(tmp_path, pack(*new))) is leads


def test_a_page_alone_does_not_make_two_pdfs_the_same(tmp_path):
    old, new = (joined_pdf(text_pdf("See attached"), attachments={"a": a}) for a in (b"1", b"2"))
    assert not ocr.same_leading_pages(job_of(tmp_path, old), job_of(tmp_path, new))
    assert not ocr.same_leading_pages(job_of(tmp_path, b"a note"), job_of(tmp_path, new))


def test_there_is_no_picture_of_a_missing_page(tmp_path):
    with pytest.raises(NotFoundError, match="no page 2"):
        ocr.page_image(job_of(tmp_path, text_pdf("one")), 2, 100)


@settings(max_examples=40)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)), st.integers(1, 9))
def test_any_pixels_can_be_read(pixels, zoom):
    reading = read_picture(pixels.repeat(zoom, 0).repeat(zoom, 1), Settings())
    assert bool(reading.text) == bool(reading.words)
    assert all(0 <= word.left <= word.right <= 1 for word in reading.words)
