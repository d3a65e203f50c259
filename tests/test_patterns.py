"""Before 3.11.5, `re` keeps part of a failed round of `(?:…)*+`. With `(?>…)*+` it does not."""

import importlib
import pkgutil
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from re import _constants, _parser

import memex


def unsafe_repeats(node):
    if not isinstance(node, _parser.SubPattern | list | tuple):
        return 0
    if isinstance(node, tuple) and node[0] is _constants.POSSESSIVE_REPEAT:
        body = node[1][2]
        is_atomic = len(body) == 1 and body[0][0] is _constants.ATOMIC_GROUP
        is_character = len(body) == 1 and body.getwidth() == (1, 1)
        return (not (is_atomic or is_character)) + unsafe_repeats(body)
    return sum(map(unsafe_repeats, node))


def test_an_ordinary_group_is_told_from_an_atomic_one():
    assert unsafe_repeats(_parser.parse(r"x|(a(?:b?c)*+)")) == 1
    assert unsafe_repeats(_parser.parse(r"x|(a(?>b?c)*+)[a-z]++")) == 0


def all_patterns():
    names = (each.name for each in pkgutil.walk_packages(memex.__path__, "memex."))
    modules = [importlib.import_module(name) for name in names if name != "memex.__main__"]
    # Some keep only a pattern's method.
    values = (getattr(v, "__self__", v) for module in modules for v in vars(module).values())
    return [each for each in values if isinstance(each, re.Pattern)]


def test_no_module_has_a_possessive_repeat_of_an_ordinary_group():
    # Apart, so that no other test finds every module loaded.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        patterns = process.submit(all_patterns).result()
    assert len(patterns) > 50
    assert [p.pattern for p in patterns if unsafe_repeats(_parser.parse(p.pattern, p.flags))] == []
