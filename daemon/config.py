"""Where Warmline keeps things, and the user's own settings."""

import os
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from ..assist.settings import Settings, apply
from ..index.files import decode
from ..lsp.address import home


@dataclass(frozen=True)
class Folders:
    config: Path  # the settings file
    cache: Path
    log: Path  # the log file
    models: Path


def folders() -> Folders:
    usual = platformdirs.PlatformDirs("warmline", appauthor=False)
    models = Path(os.environ.get("WARMLINE_MODELS") or usual.user_cache_path / "models")
    models = models.expanduser().absolute()
    if base := home():
        return Folders(base / "config.toml", base / "cache", base / "logs/daemon.log", models)
    config, log = usual.user_config_path / "config.toml", usual.user_log_path / "daemon.log"
    return Folders(config, usual.user_cache_path / "cache", log, models)


def load_settings(file: Path) -> tuple[Settings, list[str]]:
    """The settings, and a message for each thing in the file that could not be applied."""
    try:
        settings, problems = apply(Settings(), tomllib.loads(decode(file.read_bytes())), str(file))
    except FileNotFoundError:
        settings, problems = Settings(), []
    except (OSError, tomllib.TOMLDecodeError) as error:
        settings, problems = Settings(), [f"{file} is ignored: {error}"]
    model = os.environ.get("WARMLINE_MODEL") or settings.model
    if model.endswith(".gguf") or os.sep in model:
        base = Path.cwd() if os.environ.get("WARMLINE_MODEL") else file.parent
        model = str(base / Path(model).expanduser())
    return replace(settings, model=model), problems
