"""The functions, binds and conditionals. Importing a module registers its words."""

from memex.flow.fix.words import (  # noqa: F401
    binds,
    conditionals,
    maps,
    script_level,
    strings,
    structure,
    whole_values,
)
