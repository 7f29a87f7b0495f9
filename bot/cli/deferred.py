"""Holds the modules that commands use and `--help` does not. Each loads on its first use."""

from typing import TYPE_CHECKING

from bot.lazy import LazyModule

if TYPE_CHECKING:
    from importlib import metadata

    from bot import models, settings
    from bot.cli import status as status_view
    from bot.cli import terminal
    from bot.layout import style_guide
    from bot.service import doctor as diagnosis
    from bot.service import serve as service
else:
    diagnosis = LazyModule("bot.service.doctor")
    metadata = LazyModule("importlib.metadata")
    models = LazyModule("bot.models")
    service = LazyModule("bot.service.serve")
    settings = LazyModule("bot.settings")
    status_view = LazyModule("bot.cli.status")
    style_guide = LazyModule("bot.layout.style_guide")
    terminal = LazyModule("bot.cli.terminal")

__all__ = [
    "diagnosis",
    "metadata",
    "models",
    "service",
    "settings",
    "status_view",
    "style_guide",
    "terminal",
]
