import tomllib

import msgspec
import pytest

from memex.config import Home, Settings, load_settings, without_secrets
from memex.errors import SettingsError
from tests.support.shared import CHECKOUT


def home_with(tmp_path, text):
    (tmp_path / "memex.toml").write_bytes(text.encode())
    return Home(tmp_path)


def test_the_example_lists_every_setting_at_its_default():
    example = CHECKOUT / "config/memex.toml"
    assert tomllib.loads(example.read_text()) == msgspec.json.decode(
        msgspec.json.encode(Settings())
    )
    assert load_settings(example) == Settings()


def test_the_environment_overrides_single_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEX_COUCHDB__URL", "http://127.0.0.1:1")
    monkeypatch.setenv("MEMEX_WATCH__GRACE", "2.5")
    monkeypatch.setenv("MEMEX_RSYNC__ALWAYS", "true")
    monkeypatch.setenv("MEMEX_KEEP", "/a, /b")
    monkeypatch.setenv("MEMEX_OCR__LANGUAGES", '["deu"]')
    settings = home_with(tmp_path, '\ufeff[couchdb]\r\nurl = "x"\r\ndatabase = "mine"\r\n').settings
    assert (settings.couchdb.url, settings.couchdb.database) == ("http://127.0.0.1:1", "mine")
    assert (settings.watch.grace, settings.rsync.always) == (2.5, True)
    assert (settings.keep, settings.ocr.languages) == (("/a", "/b"), ("deu",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('inbx = "a"', "Unknown setting `inbx` in .*memex.toml. Did you mean `inbox`"),
        ("[watch]\ngrcae = 1", "Did you mean `watch.grace`"),
        ("grace = 1", "Did you mean `watch.grace`"),
        ("[watch]\ngrace = -1", "`watch.grace`"),
        ('[ocr]\nengine = "magic"', "'magic' - at `ocr.engine`"),
        ("inbox = ", "memex.toml is not valid TOML"),
        ("keep = [“~/Notes”]", "line 1.*straight quotes"),
        ('keep = "~/Notes"', "Expected a list, got a text - at `keep`. Write a list"),
        ('[rsync]\nkeep = ["a"]', "Move `keep` to the top"),
        ('inbox = "."', "The inbox .* holds"),
        ('inbox = "processed/in"', "The inbox .* lies in"),
        ('processed = "index/a"', "which memex may clear"),
        ('keep = ["inbox/notes"]', "lies in the inbox"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message):
        home_with(tmp_path, text)


def test_an_unknown_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEX_COUCHDB_URL", "x")
    with pytest.raises(SettingsError, match=r"MEMEX_COUCHDB_URL.*MEMEX_COUCHDB__URL"):
        Home(tmp_path)


def test_secrets_are_left_out_of_the_copy(tmp_path):
    text = (
        '[couchdb]\nurl = "http://me:p@ss@127.0.0.1:1"\npassword = "pw"\n[meilisearch]\nkey = "k"'
    )
    copy = without_secrets(home_with(tmp_path, text).settings_file)
    assert copy == {"couchdb": {"url": "http://127.0.0.1:1"}, "meilisearch": {}}


def test_the_stacks_secret_goes_only_to_the_stacks_server(tmp_path, monkeypatch):
    (tmp_path / "stack").mkdir()
    (tmp_path / "stack/settings.toml").write_text('[couchdb]\nurl = "local"\npassword = "pw"')
    couchdb = home_with(tmp_path, '[couchdb]\nurl = ""\ndatabase = "mine"').settings.couchdb
    assert (couchdb.url, couchdb.password, couchdb.database) == ("local", "pw", "mine")
    monkeypatch.setenv("MEMEX_COUCHDB__URL", "other")
    couchdb = Home(tmp_path).settings.couchdb
    assert (couchdb.url, couchdb.password) == ("other", "")
