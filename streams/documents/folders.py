"""Folders that are named after a tenant."""

from pathlib import Path


def for_tenant(pattern: str, tenant: str | None) -> Path | None:
    """None where the folder needs a tenant and this one cannot be the name of a single, ordinary folder."""
    if "{tenant}" not in pattern:
        return Path(pattern).expanduser().absolute()
    if not tenant or tenant.startswith(".") or set("/\\") & set(tenant) or not tenant.isprintable():
        return None
    if len(tenant.encode()) > 200:
        return None
    return Path(str(Path(pattern).expanduser().absolute()).replace("{tenant}", tenant))
