import shutil

import pytest
from huggingface_hub import hf_hub_download

from memex import Memex
from tests.support.inbox import id_of, watching, write
from tests.support.running import eventually

MODEL = "Xenova/all-MiniLM-L6-v2"
ON = {"enabled": True, "model": MODEL}
TEXTS = {
    "a.txt": "The garage replaced the brakes and the clutch of my Volvo.",
    "b.txt": "Our mechanic fixed a broken gearbox in that old vehicle.",
    "c.txt": "Bake the sourdough loaf for forty minutes in a hot oven.",
    "d.txt": "The dentist filled two molars. Car parking was free.",
}


@pytest.fixture(scope="module")
def model_files():
    try:
        return [hf_hub_download(MODEL, n) for n in ("tokenizer.json", "onnx/model_quantized.onnx")]
    except Exception as error:
        pytest.skip(f"needs the model {MODEL}: {error}")


@pytest.fixture
def memex(tmp_path, model_files):
    with Memex(tmp_path / "home", {"semantic": ON}) as memex:
        memex.add([write(tmp_path / name, text) for name, text in TEXTS.items()])
        yield memex


def names(memex, query, **options):
    return [hit.file_name for hit in memex.search(query, **options).hits]


def test_meaning_is_blended_in_behind_the_words(memex):
    assert memex.status().followers["semantic"].lag == 4, "adding must not wait for the model"
    assert set(names(memex, "automobile repair")) == {"a.txt", "b.txt"}
    everything = names(memex, "car")
    assert everything[0] == "d.txt" and "b.txt" in everything and "c.txt" not in everything
    assert names(memex, "car", offset=1, limit=1) == everything[1:2]
    assert memex.search("car").total == len(everything)
    assert names(memex, "car", exact=True) == names(memex, '"car"') == ["d.txt"]


def test_filters_exclusions_and_the_trash_hold_for_meaning_too(memex):
    assert names(memex, "automobile repair -volvo") == ["b.txt"]
    assert names(memex, "automobile repair name:a.txt") == ["a.txt"]
    memex.rm(id_of(TEXTS["b.txt"]))
    assert names(memex, "automobile repair") == ["a.txt"]
    assert not memex.verify().findings


def test_related_finds_what_shares_no_word(memex, tmp_path):
    (id,) = memex.add(
        write(tmp_path / "e.txt", "Technicians repaired this car's damaged transmission.")
    ).ids
    memex.sync()
    assert (memex.related(id)[0].file_name, memex.related(id)[0].reasons) == (
        "b.txt",
        ["Both are close in meaning"],
    )


def test_the_daemon_embeds_with_a_model_from_a_folder(memex, tmp_path, model_files):
    memex.sync()
    (tmp_path / "model").mkdir()
    for file, name in zip(model_files, ("tokenizer.json", "model.onnx"), strict=True):
        shutil.copyfile(file, tmp_path / "model" / name)
    with watching(memex.home.path, semantic=ON | {"model": str(tmp_path / "model")}) as running:
        eventually(lambda: names(running, "bread recipe") == ["c.txt"])


def test_without_its_model_words_still_answer(memex, tmp_path):
    with Memex(memex.home.path, {"semantic": ON | {"model": "/nowhere"}}) as broken:
        results = broken.search("sourdough")
    assert results.total == 1 and "Only words were searched" in results.notice
