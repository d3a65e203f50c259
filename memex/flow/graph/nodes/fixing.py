"""FILTER and FIX."""

import re

from memex.errors import UsageError
from memex.flow.graph.nodes.base import Component, Context, Given
from memex.flow.record import Again, Fields, plain


class Filter(Component, kw_only=True):
    text_attribute = "condition"

    # Fix conditionals, one to a line.
    condition: Given
    match: str = "all"
    mode: str = "permit"

    def prepare(self, context: Context) -> None:
        from memex.flow.fix.script import compile_condition

        if self.match.lower() not in ("all", "any"):
            raise UsageError("`match` must be all or any.")
        if self.mode.lower() not in ("permit", "block"):
            raise UsageError("`mode` must be permit or block.")
        lines = re.split(r"(?<=\))[ \t]*\r?\n", self.condition.strip())
        self._tests = [compile_condition(line, context, name="condition") for line in lines]

    def take(self, records: list[Fields], context: Context) -> list[Fields]:
        tests, permits = self._tests, self.mode.lower() == "permit"
        combine = all if self.match.lower() == "all" else any
        holds = tests[0] if len(tests) == 1 else lambda each: combine(test(each) for test in tests)
        return [record for record in records if holds(record) == permits]


class Fix(Component, kw_only=True):
    text_attribute = "script"

    script: str = ""
    url: str = ""

    def prepare(self, context: Context) -> None:
        from memex.flow.fix.script import Script

        if bool(self.script) == bool(self.url):
            raise UsageError("It needs either `script` or `url`, the file of one.")
        script = (
            Script(self.script, context, name="script")
            if self.script
            else Script(None, context, file=self.url)
        )
        self._script = context.resources.enter_context(script)
        if script.faults:
            raise script.faults[0]

    def take(self, records: list[Fields], context: Context) -> list[Fields]:
        kept = [record for record in map(self._script, records) if record is not None]
        # A script can leave both `tags` and `tags[]`, which are one field from here on.
        return [plain(record) if Again in map(type, record) else record for record in kept]
