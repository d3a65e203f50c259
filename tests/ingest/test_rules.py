import shutil
import subprocess
import sys

import pytest

from memex import Memex, Record
from memex.errors import UsageError
from memex.ingest import rules
from memex.ingest.rules_layer import verdict_on
from tests.support.files import zip_file
from tests.support.inbox import found, id_of, watching, write
from tests.support.running import eventually, run
from tests.support.shared import CHECKOUT

TAG_INVOICES = 'if any_contain(text, "Invoice") add_field("tags[].$append", "%s") end\n'


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home") as memex:
        yield memex


def set_rules(memex, text):
    (memex.home.path / "rules.fix").write_text(text)


def add(memex, **files):
    paths = [memex.home.path.parent / name.replace("_", ".") for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        write(path, content)
    assert not memex.add(paths).errors
    return [memex.get(id_of(content)) for content in files.values()]


def test_rules_reach_files_members_and_slow_readings(memex, monkeypatch):
    monkeypatch.setattr("memex.ingest.quick_read.SMALL_BYTES", 1000)
    set_rules(
        memex,
        """if any_contain(text, "Invoice")
             add_field("tags[].$append", "bill")  prepend(title, "Bill: ")
             add_field(date, "3 March 2020")  copy_field(size, bytes)  add_field(rate, 1.5)
           end""",
    )
    slow, member = "Invoice slow " * 200, "Invoice inside"
    small, large, other, _ = add(
        memex, a_txt="Invoice one", b_txt=slow, c_txt="A poem", d_zip=zip_file({"m.txt": member})
    )
    assert (small["title"], small["date"], small["year"]) == ("Bill: a", "2020-03-03", 2020)
    assert [repr(small[name]) for name in ("bytes", "size", "rate")] == ["11", "11", "1.5"]
    assert small["date_source"] == "rules" and "text" not in small
    assert (large["title"], large["tags"], large["status"]) == ("Bill: b", ["bill"], "ok")
    assert memex.get(id_of(member))["tags"] == ["bill"]
    assert other["tags"] == [] and memex.store.catalog.get(other["_id"]).layers.rules == {}
    assert memex.search("tag:bill").total == 3
    assert memex.apply_rules().changed == 0


def test_no_rule_loses_a_file(memex, monkeypatch):
    monkeypatch.setattr(rules, "SECONDS", 3)
    set_rules(
        memex,
        """add_field("tags[].$append", "seen")
           if any_equal(title, fails) upcase("tags[]") end
           if any_equal(title, rejects) reject() end
           if any_equal(title, hangs) replace_all(text, "(a+)+b", "") end
           if any_equal(title, bad) add_field(date, soon) add_field(status, x) end
           if any_equal(title, writes) print_record(destination: "out.json") end""",
    )
    fails, rejects, hangs, bad, writes, fine = documents = add(
        memex,
        fails_txt="one",
        rejects_txt="two",
        hangs_txt="a" * 60,
        bad_txt="four",
        writes_txt="five",
        fine_txt="six",
    )
    assert {each["status"] for each in documents} == {"ok"}
    assert "rules.fix:2:" in fails["rules_error"] and fails["tags"] == []
    assert "rules_error" not in rejects and rejects["tags"] == []
    assert "more than 3 s" in hangs["rules_error"]
    assert "date is not set" in bad["rules_error"] and bad["tags"] == fine["tags"] == ["seen"]
    assert "cannot write" in writes["rules_error"]
    assert not found(memex, "upcase")


def test_rules_that_always_hang_are_given_a_rest(memex):
    class HangingPool:
        calls = 0

        def stream(self, *arguments, seconds):
            self.calls += 1
            raise rules.WorkerError("Reading it took more than 10 s.")

    pool, cases = HangingPool(), [rules.Case({"file_name": "a"}, "", {})] * 20
    verdicts = rules.Rules(memex.store, pool).verdicts(None, cases, pool)
    assert pool.calls == 3 and len(verdicts) == 20 and all(each.errors for each in verdicts)


def test_apply_gives_up_on_rules_that_keep_hanging(memex, monkeypatch):
    def hang(*arguments, seconds):
        raise rules.WorkerError("Reading it took more than 10 s.")

    memex.write_records("rows", [Record(str(n), {"title": "x"}) for n in range(10)])
    set_rules(memex, "nothing()")
    monkeypatch.setattr("memex.workers.pool.Pool.stream", hang)
    applied = memex.apply_rules()
    assert applied.changed == 3 and "left as they are" in applied.errors[-1].reason


def test_rules_change_nothing_by_only_reading(memex):
    fields = {"title": "Own", "work.title": "Other", "price.eur": 3, "a": {"b.c": "d", "e": None}}
    set_rules(memex, 'prepend(title, "A: ") copy_field("price.eur", cost) if exists(a) end')
    memex.write_records("rows", [Record("1", fields | {"gaps": [1, None]})])
    (document,) = memex.store.catalog.all()
    assert document.layers.rules == {"title": "A: Own", "cost": 3}


def test_a_broken_file_is_told_and_checked_once(memex, monkeypatch):
    assert memex.status().rules_error is None
    set_rules(memex, "add_feld(a, b)")
    assert "Did you mean add_field? No rules are run." in memex.status().rules_error
    with monkeypatch.context() as patch:
        patch.delattr("memex.workers.pool.Pool")
        assert "rules.fix:1:1" in memex.status().rules_error
    set_rules(memex, "add_field(a, b)")
    assert memex.status().rules_error is None


def test_apply_replaces_what_rules_did_and_keeps_the_users_edits(memex):
    first, second = (each["_id"] for each in add(memex, a_txt="Invoice one", b_txt="Invoice two"))
    set_rules(memex, TAG_INVOICES % "old" + "add_field(title, Ruled)")
    assert memex.apply_rules("one").changed == 1
    assert memex.get(second)["tags"] == []
    memex.edit(first, title="Mine")
    memex.tag(first, remove=["old"])
    assert memex.apply_rules().documents == 2
    assert (memex.get(first)["title"], memex.get(first)["tags"]) == ("Mine", [])
    assert memex.search("tag:old").total == 1

    set_rules(memex, "if exists(")
    with pytest.raises(UsageError, match=r"rules.fix:1:"):
        memex.apply_rules()
    set_rules(memex, 'upcase("sources[]")')
    assert memex.apply_rules().failed == 2
    assert memex.get(second)["tags"] == ["old"]
    (memex.home.path / "rules.fix").unlink()
    memex.apply_rules()
    assert memex.store.catalog.get(second).layers.rules == {}


def test_the_daemon_reloads_and_keeps_the_last_good_rules(tmp_path, caplog):
    def drop(text):
        write(memex.home.inbox / f"{text}.txt", text, age=100)
        eventually(lambda: memex.store.catalog.get(id_of(text)))
        return memex.get(id_of(text))["tags"]

    with watching(tmp_path / "home") as memex:
        set_rules(memex, TAG_INVOICES % "one")
        assert drop("Invoice 1") == ["one"]
        set_rules(memex, "add_feld(a, b)")
        assert drop("Invoice 2") == ["one"]
        assert "Did you mean add_field? The last good rules" in caplog.text
        set_rules(memex, 'include("./more.fix")')
        for tag in ("two", "three"):
            (memex.home.path / "more.fix").write_text(TAG_INVOICES % tag)
            assert drop(f"Invoice {tag}") == [tag]


def test_rules_come_back_with_the_archive_unless_deleted(memex, tmp_path):
    def restored(name):
        shutil.copytree(memex.home.processed, tmp_path / name / "processed")
        Memex(tmp_path / name).close()
        return tmp_path / name / "rules.fix"

    set_rules(memex, TAG_INVOICES % "bill")
    add(memex, a_txt="Invoice one")
    set_rules(memex, "broken(")
    assert add(memex, b_txt="Invoice two")[0]["tags"] == ["bill"]
    assert restored("second").read_text() == TAG_INVOICES % "bill"
    (memex.home.path / "rules.fix").unlink()
    assert add(memex, c_txt="Invoice three")[0]["tags"] == []
    assert not restored("third").exists()
    assert "# if any_contain" in (memex.home.processed / "rules.fix").read_text()


def test_the_shipped_examples_through_the_command(memex, tmp_path):
    shutil.copy(CHECKOUT / "config/correspondents.fix", memex.home.path)
    text = (CHECKOUT / "config/rules.fix").read_text() + 'include("./correspondents.fix") # für'
    (memex.home.path / "rules.fix").write_text(text, encoding="utf-16", newline="\r\n")
    write(tmp_path / "Taxes/scan_01.txt", "Tax Office\nInvoice no. ab-17\nPay soon.")
    assert run(memex.home.path, "rules", "test", tmp_path / "Taxes/scan_01.txt").stdout == (
        'title: "scan_01" -> "Invoice AB-17"\n'
        'tags: [] -> ["invoice", "tax"]\n'
        'invoice_number: (none) -> "AB-17"\n'
        'correspondent: (none) -> "Tax office"\n'
        "keep_years: (none) -> 10\n"
    )
    assert run(memex.home.path, "rules", "apply").stdout == "Changed 0 of 0 documents.\n"


def test_without_rules_nothing_of_fix_is_imported(tmp_path):
    write(tmp_path / "a.txt", "Invoice")
    program = (
        f"import sys, memex; memex.Memex().add({str(tmp_path / 'a.txt')!r}); "
        "assert not [name for name in sys.modules if name.startswith(('lark', 'memex.flow.fix'))]"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("after", "layer"),
    [
        ({"tags": [["Tax"], "#new", "tax", ""]}, {"tags": ["new"]}),
        ({"tags": []}, {"removed_tags": ["Tax"]}),
        ({"title": 2024, "authors": "Ann"}, {"title": "2024", "authors": ["Ann"]}),
        ({"date": "2020-03-04T10:00:00Z"}, {"date": "2020-03-04"}),
        ({"date": "4.3.2020", "pages": "7"}, {"date": "2020-03-04", "pages": 7}),
        ({"width": "12", "zip": "01234"}, {"width": 12, "zip": "01234"}),
        ({"_rev": "1", "size": 1, "layers": "x"}, {}),
    ],
)
def test_values_are_tidied(after, layer):
    verdict = verdict_on({"tags": ["Tax"], "width": 3}, after, "auto")
    assert (verdict.layer, verdict.errors) == (layer, [])


@pytest.mark.parametrize(
    "after",
    [
        {"date": "03/04/2020"},
        {"date": "2020-02-30"},
        {"title": ["a", "b"]},
        {"title": " "},
        {"tags": {"a": "b"}},
        {"pages": "-1"},
        {"content_type": "a\r\nb"},
        {"copy": "x" * 70_000},
        {"broken": "\ud800"},
        {"": "x"},
    ],
)
def test_a_bad_value_is_left_out_alone(after):
    verdict = verdict_on({"tags": []}, after | {"good": "yes"}, "auto")
    assert verdict.layer == {"good": "yes"} and len(verdict.errors) == 1
