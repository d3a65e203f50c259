"""Help and the reference page, from what the modules declare."""

import json

from memex.flow import registry
from memex.flow.module import REQUIRED, Module, Option

_INTRODUCTION = """\
# Flux commands

`memex flux --reference` prints this page from the commands' own declarations. [Flux](flux.md)
explains the language. An option marked *first* may be given first, without its name.
"""


def summary(module: Module) -> str:
    return module.help.partition("\n")[0].partition(". ")[0].rstrip(".")


def _default(option: Option) -> str:
    if option.default is REQUIRED:
        return "required"
    if option.default in ("", None):
        return ""
    return f"`{json.dumps(option.default, ensure_ascii=False)}`"


def _row(module: Module, option: Option) -> str:
    name = f"`{option.name}`" + (" *first*" if option == module.argument else "")
    choices = ", ".join(f"`{choice}`" for choice in option.choices)
    cells = (name, _default(option), "; ".join(filter(None, (choices, option.help))))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(module: Module) -> str:
    aliases = [f"Also `{old}`." for old, name in registry.ALIASES.items() if name == module.name]
    signature = " ".join([f"Takes {module.takes.value}, gives {module.gives.value}.", *aliases])
    lines = [f"## {module.name}", "", module.help, "", signature]
    if module.options:
        lines += ["", "| Option | Default | Notes |", "|---|---|---|"]
        lines += [_row(module, option) for option in module.options]
    return "\n".join(lines) + "\n"


def page() -> str:
    return "\n".join([_INTRODUCTION, *(section(registry.find(name)) for name in registry.names())])
