"""Java's regular expressions, replacements and splitting, on Python's engines."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import cast

from memex.flow.fix.regex_translation import PatternError, Translator

__all__ = ["PatternError", "compile_java", "replacer", "split"]

_REPLACEMENT = re.compile(r"\\(.)|\$([0-9]+)|\$\{([A-Za-z][A-Za-z0-9]*)\}|([\\$])|[^\\$]+", re.S)
_LITERAL = re.compile(r"(?:[^\\^$.|?*+()\[\]{}]|\\[^A-Za-z0-9])+")


@lru_cache(maxsize=1024)
def compile_java(pattern: str) -> re.Pattern[str]:
    """Raises `PatternError`, a `ValueError`, for a bad pattern."""
    try:
        translator = Translator(pattern)
        source = translator.translate()
        if not translator.needs_regex:
            # It may be a lookbehind of varying length, which the slower engine has.
            with suppress(re.error):
                return re.compile(source)
        import regex

        try:
            # Version 1 has nested sets. It folds by the whole pattern's flags, and ß is not SS.
            flags = "(?V1u)" if translator.needs_unicode else "(?V1a)"
            return cast("re.Pattern[str]", regex.compile(f"{flags}(?-f){source}"))
        except regex.error as error:
            raise PatternError(str(error).partition(" at position")[0]) from None
    except (PatternError, OverflowError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise PatternError(f'The regular expression "{pattern}" is wrong: {cause}.') from None


def replacer(pattern: str, replacement: str) -> Callable[[str], str]:
    """`String.replaceAll`. As there, a bad replacement is an error only once something matches."""
    compiled = compile_java(pattern)
    try:
        parts = _replacement_parts(compiled, replacement)
    except PatternError as error:
        cause = str(error)

        def refuse(match: re.Match[str]) -> str:
            raise PatternError(cause)

        return partial(compiled.sub, refuse)
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) == len(parts) and _LITERAL.fullmatch(pattern):
        old, new = re.sub(r"(?s)\\(.)", r"\1", pattern), "".join(texts)
        return lambda text: text.replace(old, new)
    template = "".join(
        part.replace("\\", "\\\\") if isinstance(part, str) else rf"\g<{part}>" for part in parts
    )
    return partial(compiled.sub, template)


def _replacement_parts(compiled: re.Pattern[str], replacement: str) -> list[str | int]:
    """Its texts and group numbers."""
    parts: list[str | int] = []
    for match in _REPLACEMENT.finditer(replacement):
        escaped, digits, name, stray = match.groups()
        if stray:
            raise PatternError(f'The replacement "{replacement}" has a stray {stray}.')
        if name:
            if name not in compiled.groupindex:
                raise PatternError(f"The regular expression has no group named {name}.")
            parts.append(compiled.groupindex[name])
        elif digits:
            if int(digits[0]) > compiled.groups:
                raise PatternError(f"The regular expression has no group {digits[0]}.")
            used = 1
            while used < len(digits) and int(digits[: used + 1]) <= compiled.groups:
                used += 1
            parts += [int(digits[:used]), digits[used:]]
        else:
            parts.append(escaped or match[0])
    return parts


def split(pattern: str, text: str) -> list[str]:
    """`String.split`: no groups, no trailing empty strings."""
    if not text:
        return [""]
    parts, start = [], 0
    for match in compile_java(pattern).finditer(text):
        if match.end():
            parts.append(text[start : match.start()])
            start = match.end()
    parts.append(text[start:])
    while parts and not parts[-1]:
        parts.pop()
    return parts
