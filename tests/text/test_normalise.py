import re
import sys
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from memex.text.normalise import Folded, fold, searchable, words

TRICKY = "aZ9 -\n\f\0\ud800ßİéйЁΣςﬁ²½東がパｶﾞ한ไ่किّ\u0301\u0306\u3099\u1161\u00ad\u200b"
texts = st.text(st.sampled_from(TRICKY) | st.characters(), max_size=40)


def assigned():
    characters = map(chr, range(sys.maxunicode + 1))
    return [c for c in characters if unicodedata.category(c) not in ("Cn", "Co")]


def test_every_character_folds_alike_in_each_spelling_and_case():
    def agrees(character):
        folded = words(character)
        spellings = (unicodedata.normalize("NFD", character), character.lower(), " ".join(folded))
        return all(words(spelling) == folded for spelling in spellings)

    assert [f"{ord(c):x}" for c in assigned() if not agrees(c)] == []


@given(texts)
def test_folding_twice_changes_nothing(text):
    assert words(" ".join(words(text))) == words(text)


@given(texts, texts)
def test_a_space_always_separates(first, second):
    assert words(f"{first} {second}") == words(first) + words(second)


@given(st.integers(0, 420), texts)
def test_each_folded_word_leads_back_to_its_characters(padding, text):
    text = "é " * (padding // 2) + text
    folded = Folded(text)
    assert folded.data == b" %s " % fold(text)
    for word in re.finditer(rb"[^ ]+", folded.data):
        start, end = folded.span(*word.span())
        assert word[0] in fold(text[start:end])


def test_a_word_broken_over_lines_counts_whole_and_in_halves():
    found = searchable("Über-\r\n  gang 10-\n20 so\u00ad \nlid").split()
    assert found == b"uber gang 10 20 so lid ubergang solid".split()
