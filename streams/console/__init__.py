"""The web console: a view on the ledger, and the same commands as the CLI."""

from importlib.util import find_spec

from streams.errors import ConfigError


def require_extra() -> None:
    if not all(map(find_spec, ("fastapi", "itsdangerous", "jinja2", "python_multipart", "uvicorn"))):
        raise ConfigError("The console needs its extra: pip install 'retranslate[console]'.")
