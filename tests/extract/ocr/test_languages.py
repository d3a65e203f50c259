import subprocess
import sys

import pytest

from memex.config import Settings
from memex.config.settings import Ocr
from memex.extract import ocr
from memex.extract.ocr import scripts
from memex.extract.ocr.languages import data_folder
from tests.support.scans import CHINESE, ENGLISH, GERMAN, image_file, scan, scanned_pdf

RUSSIAN = (
    "Благодарим вас за письмо о садовой стене. Каменщик придёт в четверг утром и привезёт "
    "камни, которые мы выбрали вместе. Пожалуйста, оставьте боковую калитку открытой."
)
ENGINES = pytest.mark.parametrize("engine", ["tesserocr", "pytesseract"])


def squeezed(text):
    return "".join(text.split())


@pytest.fixture
def data(tmp_path):
    """An empty folder for language data."""
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def install(folder, *names):
    for name in names:
        file = f"{name}.traineddata"
        (folder / file).symlink_to(data_folder(Settings()) / file)


@ENGINES
def test_each_page_gets_its_language_and_turn(read, engine):
    data = scanned_pdf(ENGLISH, scan(GERMAN).rotate(180), CHINESE)
    result = read(data, settings=Settings(ocr=Ocr(engine=engine)))
    assert result.status == "ok"
    assert [" ".join(page.split()) for page in result.pages[:2]] == [ENGLISH, GERMAN]
    assert "工作人员将在星期四上午到达" in result.pages[2].replace("\n", "")
    pages = ocr.words.decode(result.words)
    assert [page.turn for page in pages.values()] == [0, 180, 0]
    assert pages[1].words[0][:3] == (
        "Thank",
        pytest.approx(0.067, abs=0.01),
        pytest.approx(0.107, abs=0.01),
    )


@ENGINES
@pytest.mark.parametrize("text", [RUSSIAN, f"{ENGLISH}\n{ENGLISH}\n{RUSSIAN}"], ids=["all", "some"])
def test_a_script_without_data_waits(read, data, engine, text):
    install(data, "eng", "osd")
    result = read(image_file(text), settings=Settings(ocr=Ocr(engine=engine, data=str(data))))
    assert (result.status, result.waits_for) == ("pending", "language")
    assert "Cyrillic" in result.reason
    assert "tesseract-ocr-rus" in result.reason
    assert set(result.pages[0].split()) == set(text.removesuffix(RUSSIAN).split())


@pytest.mark.parametrize(
    "lines",
    [
        [ENGLISH, "北京大学图书馆今天开放", "The library opens on Monday."],
        [CHINESE, CHINESE, "Quarterly revenue exceeded expectations"],
        [ENGLISH, "The parcel for 北京大学图书馆 arrives on Monday."],
        ["数据处理管道", "Hello wonderful world"],
    ],
)
def test_chinese_and_english_on_one_page(read, lines):
    text = squeezed(read(image_file(scan("\n".join(lines), inches=(12, 3)))).pages[0])
    assert all(squeezed(line)[:24] in text for line in lines[-2:])


def test_running_workers_notice_new_data(read, data):
    settings, page = Settings(ocr=Ocr(data=str(data))), image_file(CHINESE)
    assert ocr.installed_languages(settings) == []
    result = read(page, settings=settings)
    assert (result.status, result.waits_for, result.pages) == ("pending", "language", [""])
    assert "tesseract-ocr-eng" in result.reason

    install(data, "eng", "osd")
    assert ocr.installed_languages(settings) == ["eng"]
    result = read(page, settings=settings)
    assert (result.status, result.pages) == ("pending", [""])
    assert "tesseract-ocr-chi-sim" in result.reason

    install(data, "chi_sim")
    result = read(page, settings=settings)
    assert (result.status, result.reason) == ("ok", None)
    assert "工作人员" in result.pages[0]


def test_unreadable_print_waits_for_the_script_detector(read, data):
    install(data, "eng")
    result = read(image_file(RUSSIAN), settings=Settings(ocr=Ocr(data=str(data))))
    assert (result.status, result.pages) == ("pending", [""])
    assert "tesseract-ocr-osd" in result.reason


def test_a_chosen_language_must_be_installed(read):
    result = read(image_file(ENGLISH), settings=Settings(ocr=Ocr(languages=("eng", "xyz"))))
    assert result.waits_for == "language"
    assert "tesseract-ocr-xyz" in result.reason


def test_the_environment_names_the_data(monkeypatch, data):
    install(data, "deu")
    monkeypatch.setenv("TESSDATA_PREFIX", str(data))
    assert ocr.installed_languages(Settings()) == ["deu"]


def test_of_many_languages_only_the_usual_are_tried(monkeypatch):
    monkeypatch.setenv("LC_ALL", "fr_CH.UTF-8")
    installed = ["afr", "chi_sim", "deu", "eng", "fra", "rus", "spa"]
    assert scripts.shortlist(Settings(), installed) == ["eng", "chi_sim", "fra"]


def test_the_main_process_loads_nothing_heavy():
    code = (
        "import sys; from memex.config import Settings; from memex.extract import ocr;"
        "assert 'eng' in ocr.installed_languages(Settings());"
        "print({'cv2', 'numpy', 'PIL', 'pypdfium2', 'tesserocr'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
