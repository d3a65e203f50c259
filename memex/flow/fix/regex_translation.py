"""Rewrite a `java.util.regex` pattern as one that means the same to `re` and `regex`.

The result depends on no flag: each is spelt out where it applies. `regex` alone would not do, as
its line ends are Python's, and its ASCII flag would narrow `\\p{L}` along with `\\w`.
"""

import re
import unicodedata

_LINE_ENDS = r"\n\r\x85\u2028\u2029"
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
# Each class as ASCII has it, and as (?U) has it.
_CLASSES = {
    "Lower": ("a-z", r"\p{Lowercase}"),
    "Upper": ("A-Z", r"\p{Uppercase}"),
    "ASCII": (r"\x00-\x7f", r"\x00-\x7f"),
    "Alpha": ("a-zA-Z", r"\p{Alphabetic}"),
    "Digit": ("0-9", r"\p{Nd}"),
    "Alnum": ("a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    "Punct": (r"!-/:-@\[-`{-\~", r"\p{P}"),
    "Graph": (r"!-\~", r"\p{Graph}"),
    "Print": (r" -\~", r"\p{Print}"),
    "Blank": (r" \t", r"\t\p{Zs}"),
    "Cntrl": (r"\x00-\x1f\x7f", r"\p{Cc}"),
    "XDigit": ("0-9a-fA-F", r"\p{Nd}\p{Hex_Digit}"),
    "Space": (r" \t-\r", r"\p{White_Space}"),
    "Word": ("a-zA-Z0-9_", r"\p{Word}"),
}
_SHORTHANDS = {"d": "Digit", "s": "Space", "w": "Word"}
_SPACES = {
    "h": r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": r"\n-\r\x85\u2028\u2029",
}
_JAVA_CLASSES = {
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaSpaceChar": r"\p{Z}",
    "javaWhitespace": r"\t-\r\x1c- \u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000",
    "LD": r"\p{L}\p{Nd}",
    "L1": r"\x00-\xff",
}
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.S)
_GROUP = re.compile(r"\?(?:[=!>]|<[=!]|<([A-Za-z][A-Za-z0-9]*)>|([idmsuxU]*)-?([idmsuxU]*)([:)]))")
_REPEAT = re.compile(r"(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})[?+]?")
_CODE = re.compile(
    r"0(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|c(?P<control>.)|N\{(?P<name>[^}]+)\}"
    r"|u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|x\{(?P<long>[0-9a-fA-F]+)\}|x(?P<byte>[0-9a-fA-F]{2})|u(?P<unit>[0-9a-fA-F]{4})"
)
_PROPERTY = re.compile(r"([pP])(?:\{([\w =&-]+)\}|([A-Z]))")
_NAMED_REFERENCE = re.compile(r"k<([A-Za-z][A-Za-z0-9]*)>")
_IGNORED = re.compile(r"(?:[ \t-\r]|#[^\n\r]*)*")
_LONGEST_REPEAT = 100_000


class PatternError(ValueError):
    """A regular expression, or its replacement, is wrong."""


def _unquote(match: re.Match[str]) -> str:
    return match[0] if match[1] is None else "".join(rf"\x{{{ord(c):x}}}" for c in match[1])


class Translator:
    def __init__(self, pattern: str) -> None:
        self.needs_regex = False
        """Whether `re` would refuse or misread the result; `regex` must take it as version 1."""
        self.needs_unicode = False
        self._text = _QUOTED.sub(_unquote, pattern)
        self._at = 0
        self._flags: frozenset[str] = frozenset()
        self._groups = 0

    def translate(self) -> str:
        source = self._alternatives()
        if self._at < len(self._text):
            raise PatternError("a ) closes nothing")
        if re.search(r"(?<!\\)(?:\\\\)*\\(?:p\{|[GX])", source):
            self.needs_regex = self.needs_unicode = True
        return source

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if match := token.match(self._text, self._at):
            self._at = match.end()
        return match

    def _peek(self) -> str:
        if "x" in self._flags:
            self._take(_IGNORED)
        return self._text[self._at : self._at + 1]

    def _skip(self, text: str) -> bool:
        found = bool(self._peek()) and self._text.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _alternatives(self) -> str:
        parts = []
        while (character := self._peek()) not in ("", ")"):
            self._at += 1
            parts.append("|" if character == "|" else self._repeated(self._atom(character)))
        return "".join(parts)

    def _repeated(self, atom: str) -> str:
        while atom and self._peek() and (repeat := self._take(_REPEAT)):
            if any(len(n) > 9 or int(n) > _LONGEST_REPEAT for n in re.findall(r"\d+", repeat[0])):
                raise PatternError(f"it repeats something over {_LONGEST_REPEAT} times")
            is_possessive = len(repeat[0]) > 1 and repeat[0].endswith("+")
            # Before 3.11.5, `re` gets a possessive repeat of an ordinary group wrong.
            atom = f"(?>(?:{atom}){repeat[0][:-1]})" if is_possessive else f"(?:{atom}){repeat[0]}"
        return atom

    def _atom(self, character: str) -> str:
        if character == "(":
            return self._group()
        if character == "[":
            return self._folded(self._class())
        if character == "\\":
            return self._escape()
        if character == ".":
            return "(?s:.)" if "s" in self._flags else f"[^{self._line_ends}]"
        if character == "^":
            if "m" not in self._flags:
                return r"\A"
            return rf"(?<![^{self._line_ends}])(?!(?<=\r)\n|\Z)"
        if character == "$":
            return self._end(of_line="m" in self._flags)
        if character in "*+?{":
            raise PatternError(f"the {character} repeats nothing; write \\\\{character} for itself")
        return self._folded(re.escape(character))

    @property
    def _line_ends(self) -> str:
        return r"\n" if "d" in self._flags else _LINE_ENDS

    def _end(self, *, of_line: bool) -> str:
        if "d" in self._flags:
            return "(?m:$)" if of_line else "$"
        if of_line:
            return rf"(?![^{_LINE_ENDS}])(?!(?<=\r)\n)"
        return rf"(?=[{_LINE_ENDS}]?\Z|\r\n\Z)(?!(?<=\r)\n)"

    def _folded(self, atom: str) -> str:
        if "i" not in self._flags:
            return atom
        is_unicode = self._flags & {"u", "U"} or r"\p{" in atom
        return f"(?i:{atom})" if is_unicode else f"(?ai:{atom})"

    def _group(self) -> str:
        outer, kind = self._flags, self._take(_GROUP)
        if kind is None or kind[1]:
            self._groups += 1
            opening = f"(?P<{kind[1]}>" if kind else "("
        elif kind[4]:
            self._flags = outer.union(kind[2]).difference(kind[3])
            self.needs_unicode |= "u" in kind[2].lower()
            if kind[4] == ")":
                return ""
            opening = "(?:"
        else:
            opening = "(" + kind[0]
        body = self._alternatives()
        if not self._skip(")"):
            raise PatternError("a ( is never closed")
        self._flags = outer
        return f"{opening}{body})"

    def _escape(self) -> str:
        if named := self._take(_NAMED_REFERENCE):
            return self._folded(f"(?P={named[1]})")
        letter = self._text[self._at : self._at + 1]
        if letter and letter in "123456789":
            return self._reference()
        boundary = rf"\{letter}" if "U" in self._flags else rf"(?a:\{letter})"
        anchors = {
            **{same: "\\" + same for same in "AGX"},
            **dict.fromkeys("bB", boundary),
            "z": r"\Z",
            "Z": self._end(of_line=False),
            "R": rf"(?:\r\n|[{_SPACES['v']}])",
        }
        if letter in anchors:
            self._at += 1
            return anchors[letter]
        meant = self._escaped_characters()
        return self._folded(meant if _is_set(meant) else re.escape(meant))

    def _reference(self) -> str:
        number = 0
        while (digit := self._text[self._at : self._at + 1]) and digit in "0123456789":
            if number and number * 10 + int(digit) > self._groups:
                break
            number, self._at = number * 10 + int(digit), self._at + 1
        return self._folded(rf"(?:\{number})") if number <= self._groups else "(?!)"

    def _escaped_characters(self) -> str:
        """What follows a backslash: one character, or a set of them in brackets."""
        if code := self._take(_CODE):
            return _character(code)
        if named := self._take(_PROPERTY):
            return f"[{'^' * (named[1] == 'P')}{self._property(named[2] or named[3])}]"
        letter = self._text[self._at : self._at + 1]
        self._at += 1
        if (small := letter.lower()) in _SHORTHANDS or small in _SPACES:
            members = _SPACES.get(small) or self._property(_SHORTHANDS[small])
            return f"[{'^' * (letter != small)}{members}]"
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if not letter or (letter.isascii() and letter.isalnum()):
            raise PatternError(f"\\{letter} means nothing")
        return letter

    def _property(self, name: str) -> str:
        if name in _CLASSES:
            return _CLASSES[name]["U" in self._flags]
        if name.startswith("Is") and name[2:] in _CLASSES:
            return _CLASSES[name[2:]][1]
        return _JAVA_CLASSES.get(name) or rf"\p{{{name.removeprefix('Is')}}}"

    def _class(self) -> str:
        """What follows a [."""
        negation, operands = "^" * self._skip("^"), [""]
        while operands == [""] or not self._skip("]"):
            if self._skip("&&"):
                operands.append("")
            else:
                operands[-1] += self._nested(self._class()) if self._skip("[") else self._range()
        if not (operands := list(filter(None, operands))):
            raise PatternError("a class is empty")
        self.needs_regex |= len(operands) > 1
        return f"[{negation}{'&&'.join(operands)}]"

    def _nested(self, members: str) -> str:
        if members[1] != "^" and "&&" not in members:
            return members[1:-1]
        self.needs_regex = True
        return members

    def _range(self) -> str:
        first = self._member()
        if _is_set(first):
            return self._nested(first)
        if self._text[self._at : self._at + 2] in ("-]", "-[") or not self._skip("-"):
            return re.escape(first)
        last = self._member()
        if _is_set(last) or last < first:
            raise PatternError(f"the range from {first} has a wrong end")
        return f"{re.escape(first)}-{re.escape(last)}"

    def _member(self) -> str:
        if not (character := self._peek()):
            raise PatternError("a [ is never closed")
        self._at += 1
        return self._escaped_characters() if character == "\\" else character


def _is_set(meant: str) -> bool:
    return len(meant) > 1


def _character(code: re.Match[str]) -> str:
    try:
        if code["octal"]:
            return chr(int(code["octal"], 8))
        if code["control"]:
            return chr(ord(code["control"]) ^ 64)
        if code["name"]:
            return unicodedata.lookup(code["name"])
        if code["high"]:
            return bytes.fromhex(code["high"] + code["low"]).decode("utf-16-be")
        return chr(int(code["long"] or code["byte"] or code["unit"], 16))
    except (KeyError, ValueError, OverflowError):
        raise PatternError(f"\\{code[0]} is no character") from None
