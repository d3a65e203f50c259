"""FILTER and FIX."""

import re
from typing import Literal

from memex.errors import UsageError
from memex.flow.graph.batch import Batch, Table, kept
from memex.flow.graph.nodes.base import Component, Context, Given
from memex.flow.record import Again, plain


class Filter(Component, kw_only=True):
    text_attribute = "condition"

    # Fix conditionals, one to a line.
    condition: Given
    match: Literal["all", "any"] = "all"
    mode: Literal["permit", "block"] = "permit"

    def prepare(self, context: Context) -> None:
        from memex.flow.fix.script import compile_condition

        lines = re.split(r"(?<=\))[ \t]*\r?\n", self.condition.strip())
        self._tests = [compile_condition(line, context, name="condition") for line in lines]

    def take(self, records: Batch, context: Context) -> Batch:
        tests, permits = self._tests, self.mode == "permit"
        combine = all if self.match == "all" else any
        holds = tests[0] if len(tests) == 1 else lambda each: combine(test(each) for test in tests)
        return kept(records, [holds(record) == permits for record in self._reached(records)])

    def _reached(self, records: Batch) -> Batch:
        """Of a table, only the columns that a conditional can read need become records."""
        if not isinstance(records, Table):
            return records
        names = [name for name in records.columns if any(t.reaches(name) for t in self._tests)]
        return Table({name: records.columns[name] for name in names}) if names else records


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

    def take(self, records: Batch, context: Context) -> Batch:
        fixed = [record for record in map(self._script, records) if record is not None]
        # A script can leave both `tags` and `tags[]`, which are one field from here on.
        return [plain(record) if Again in map(type, record) else record for record in fixed]
