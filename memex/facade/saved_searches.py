"""Library calls."""

from memex.facade.base import Base


class SavedSearches(Base):
    pass
