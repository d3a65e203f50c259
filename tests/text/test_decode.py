import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex.text.decode import decode

GERMAN = "Viele Grüße aus Köln, die Bücher kosten 12 € – „schön“ wäre es."
CHINESE = "数据处理管道把每一个文件都保存下来，然后建立索引，方便以后查找。"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((GERMAN, e) for e in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        (CHINESE, "gbk"),
        ("東京の天気は明日も晴れるでしょう。傘はいりません。", "shift_jis"),
        ("Однажды, в студёную зимнюю пору, я из лесу вышел.", "cp1251"),
        ("a template with ~{name~} in it", "ascii"),
    ],
)
def test_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_first_umlaut_far_into_the_file():
    assert decode(b"plain words\n" * 30_000 + "Köln".encode()).endswith("Köln")


@given(st.binary())
def test_any_bytes_give_text(data):
    assert len(decode(data)) <= len(data)
