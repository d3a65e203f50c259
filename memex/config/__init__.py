"""Settings, and where things lie in the home folder."""

from memex.config.home import Home
from memex.config.load import load_settings, without_secrets
from memex.config.settings import Settings

__all__ = ["Home", "Settings", "load_settings", "without_secrets"]
