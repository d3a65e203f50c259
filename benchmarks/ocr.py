"""OCR of noisy scans: `memex add` against Tesseract and OCRmyPDF. See `docs/ocr.md`."""

import argparse
import hashlib
import os
import random
import re
import subprocess
import sys
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from selectolax.lexbor import LexborHTMLParser

from benchmarks import corpus
from benchmarks.report import MEMEX, print_table, timed, verdict

TARGETS = {"Tesseract": 1.5, "OCRmyPDF": 4}
DPI = 300
A4 = (2480, 3508)
MARGIN = 260
POINTS = (7, 8, 9, 10, 10, 11, 11, 12)
# Tesseract's name for each language, and that of Debian Reference.
LANGUAGES = {"eng": "en", "deu": "de", "chi_sim": "zh-cn"}
# Western and Chinese fonts. The method was tuned on the first set, and is reported on the second.
FONTS = {
    "tuning": (
        ("DejaVuSans.ttf", "Caladea-Regular.ttf", "P052-Roman.otf", "NimbusSans-Regular.otf"),
        ("wqy-microhei.ttc", "uming.ttc"),
    ),
    "report": (
        ("LiberationSerif-Regular.ttf", "Carlito-Regular.ttf", "C059-Roman.otf"),
        ("NotoSerifCJK-Regular.ttc", "NotoSansCJK-Regular.ttc"),
    ),
}
HAN = "\u4e00-\u9fff"


@dataclass
class Scan:
    path: Path
    language: str
    text: str


def paragraphs(manual: Path, language: str) -> list[str]:
    """The prose of Debian Reference in one language."""
    pages = sorted(manual.glob(f"ch*.{LANGUAGES[language]}.html"))
    nodes = (node for page in pages for node in LexborHTMLParser(page.read_text()).css("p"))
    texts = (" ".join(node.text().split()) for node in nodes)
    if language == "chi_sim":
        return [text for text in texts if len(re.findall(f"[{HAN}]", text)) > 0.6 * len(text) > 20]
    return [text for text in texts if len(text) > 120]


def set_lines(prose: list[str], font: ImageFont.FreeTypeFont, width: float) -> Iterator[str]:
    for paragraph in prose:
        line = ""
        for word in re.findall(f"[{HAN}]|[^\\s{HAN}]+| ", paragraph):
            if font.getlength(line + word) > width:
                yield line.strip()
                line = ""
            line += word
        yield from (line.strip(), "")


def typeset(prose: list[str], font: ImageFont.FreeTypeFont) -> tuple[Image.Image, str]:
    """A full A4 page, and its text."""
    page = Image.new("L", A4, 255)
    draw = ImageDraw.Draw(page)
    tops = np.arange(MARGIN, A4[1] - MARGIN, 1.45 * font.size)
    lines = list(zip(tops, set_lines(prose, font, A4[0] - 2 * MARGIN), strict=False))
    for top, line in lines:
        draw.text((MARGIN, top), line, 0, font)
    return page, "\n".join(line for _, line in lines)


def scanned(page: Image.Image, chance: random.Random) -> Image.Image:
    """Skewed, blurred, on grey paper, with sensor noise and dust."""
    noise = np.random.default_rng(chance.getrandbits(32))
    page = page.rotate(chance.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
    page = page.filter(ImageFilter.GaussianBlur(chance.uniform(0.5, 1.0)))
    ink, paper = chance.uniform(15, 50), chance.uniform(225, 250)
    grey = ink + np.asarray(page) * ((paper - ink) / 255)
    grey += noise.normal(0, chance.uniform(6, 14), grey.shape)
    grey[noise.random(grey.shape) < 0.0002] = ink
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))


def make_scans(manual: Path, folder: Path, seed: int, fonts: str) -> list[Scan]:
    chance = random.Random(seed)
    prose = {language: paragraphs(manual, language) for language in LANGUAGES}
    scans = []
    for (number, points), language in product(enumerate(POINTS), LANGUAGES):
        names = FONTS[fonts][language == "chi_sim"]
        file = next(Path("/usr/share/fonts").rglob(names[number % len(names)]))
        # The third face of a Noto collection has the mainland's forms.
        font = ImageFont.truetype(file, points * DPI / 72, 2 if "CJK" in file.name else 0)
        page, text = typeset(chance.sample(prose[language], 100), font)
        path = folder / f"{number}-{language}-{points}pt.jpg"
        scanned(page, chance).save(path, quality=85, dpi=(DPI, DPI))
        scans.append(Scan(path, language, text))
    return scans


def words(text: str) -> Counter[str]:
    """Chinese has no spaces, so each pair of neighbouring characters counts as a word."""
    text = unicodedata.normalize("NFKC", text).lower()
    runs = re.findall(f"[{HAN}]+", re.sub(r"\s+", "", text))
    pairs = (first + second for run in runs for first, second in pairwise(run))
    return Counter([*re.findall(f"[^\\W_{HAN}]+", text), *pairs])


def recall(truths: list[str], texts: list[str]) -> float:
    """The percentage of the pages' words that were found, each on its own page."""
    pages = [(words(truth), words(text)) for truth, text in zip(truths, texts, strict=True)]
    found = sum((wanted & read).total() for wanted, read in pages)
    return 100 * found / sum(wanted.total() for wanted, _ in pages)


def run_memex(scans: list[Scan]) -> tuple[float, list[str]]:
    memex = [MEMEX, "--home", corpus.fresh("ocr-home")]
    seconds, _ = timed([*memex, "add", scans[0].path.parent, "--json"])
    ids = (hashlib.sha256(scan.path.read_bytes()).hexdigest() for scan in scans)
    return seconds, [output_of([*memex, "show", id_, "--text"]) for id_ in ids]


def run_tesseract(scans: list[Scan]) -> tuple[float, list[str]]:
    return two_at_a_time([["tesseract", scan.path, "-", "-l", scan.language] for scan in scans])


def run_ocrmypdf(scans: list[Scan]) -> tuple[float, list[str]]:
    """One PDF to a language, since OCRmyPDF spreads the pages of a file over the cores."""
    folder = corpus.fresh("ocr-pdfs")
    seconds = 0.0
    texts: dict[Path, str] = {}
    for language in LANGUAGES:
        paths = [scan.path for scan in scans if scan.language == language]
        pdf, sidecar = folder / f"{language}.pdf", folder / f"{language}.txt"
        output_of(["img2pdf", *paths, "-o", pdf])
        options = ["-l", language, "-j", 2, "--output-type", "none", "--sidecar", sidecar]
        seconds += timed(["ocrmypdf", *options, pdf, "-"])[0]
        texts |= zip(paths, sidecar.read_text().split("\f"), strict=False)
    return seconds, [texts[scan.path] for scan in scans]


def two_at_a_time(commands: list[list[object]]) -> tuple[float, list[str]]:
    os.sync()
    start = time.perf_counter()
    with ThreadPoolExecutor(2) as threads:
        outputs = list(threads.map(output_of, commands))
    return time.perf_counter() - start, outputs


def output_of(command: list[object]) -> str:
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
    arguments = list(map(str, command))
    return subprocess.run(
        arguments, capture_output=True, text=True, check=True, env=one_thread
    ).stdout


def recall_of(scans: list[Scan], texts: list[str], language: str | None = None) -> float:
    pairs = zip(scans, texts, strict=True)
    chosen = [(scan.text, text) for scan, text in pairs if language in (None, scan.language)]
    return recall(*map(list, zip(*chosen, strict=True)))


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--fonts", choices=FONTS, default="report")
    parser.add_argument("--no-ocrmypdf", action="store_true", help="leave out the slowest peer")
    options = parser.parse_args(arguments)
    manual = corpus.root() / "usr/share/debian-reference"
    scans = make_scans(manual, corpus.fresh("ocr-scans"), options.seed, options.fonts)
    results = {"memex add": run_memex(scans), "Tesseract": run_tesseract(scans)}
    if not options.no_ocrmypdf:
        results["OCRmyPDF"] = run_ocrmypdf(scans)
    print_table(
        f"{len(scans)} scans, seed {options.seed}: time, and word recall in percent",
        ["Program", "Seconds", "Recall", *LANGUAGES],
        [
            [name, f"{seconds:.1f}"]
            + [f"{recall_of(scans, texts, language):.2f}" for language in (None, *LANGUAGES)]
            for name, (seconds, texts) in results.items()
        ],
    )
    ours, our_texts = results.pop("memex add")
    rows = []
    for name, (seconds, _) in results.items():
        ratio, target = seconds / ours, TARGETS[name]
        rows.append(
            [f"Speed against {name}", f"{ratio:.2f}x", f"{target}x", verdict(ratio >= target)]
        )
    lead = recall_of(scans, our_texts) - recall_of(scans, results["Tesseract"][1])
    rows.append(["Recall against Tesseract", f"{lead:+.2f}", "-0.2", verdict(lead >= -0.2)])
    print_table("OCR targets", ["Measure", "Result", "Target", "Verdict"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
