"""Library calls."""

from memex.facade.base import Base


class Viewing(Base):
    pass
