"""The `[sink]` table. Its address may hold a password, so it is never shown."""

import re
from difflib import get_close_matches

from streams.config.values import Section
from streams.core.delivery import fields, statement
from streams.core.ordering import DEFAULT_KEY

OWN_TABLE = "translations"


class SinkSettings(Section, frozen=True, kw_only=True):
    url: str
    deliver: str | None = None
    withdraw: str | None = None
    key: tuple[str, ...] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not re.match(r"sqlite:///(?!:memory:).|postgres(ql)?(\+psycopg)?://", self.url):
            raise ValueError("url must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE")
        # Otherwise the rest of the password is taken for the host, which errors name.
        if not self.url.startswith("sqlite") and self.url.count("@") > 1:
            raise ValueError("url has more than one @: write an @ in the user or the password as %40")
        if self.withdraw is not None and self.deliver is None:
            raise ValueError("withdraw needs deliver; leave out both for a table of the sink's own")
        if self.name is not None and not re.fullmatch(r"[A-Za-z0-9._-]{1,300}", self.name):
            raise ValueError("name may hold at most 300 letters, digits, dots, hyphens and underscores")
        fields.check_key(self.key_fields)
        for action, sql in (("deliver", self.deliver), ("withdraw", self.withdraw)):
            if sql is not None:
                self._check(action, sql)

    @property
    def key_fields(self) -> tuple[str, ...]:
        return DEFAULT_KEY if self.key is None else self.key

    def full_name(self, prefix: str) -> str:
        """Sinks of one name share their positions. The default outlasts an edit of the statement, but not its table."""
        return self.name or prefix + (statement.target_of(self.deliver) if self.deliver else OWN_TABLE)

    def __repr__(self) -> str:
        return f"SinkSettings(key={self.key_fields}, name={self.name})"

    def _check(self, action: str, sql: str) -> None:
        how = "write its values as named parameters with no quotes, such as :id"
        for written, name in statement.false_parameters(sql):
            if name is None or _is_bindable(name):
                raise ValueError(f"{action} has {written}, which is given no value: {how}")
        if not (names := statement.parse(sql).names):
            raise ValueError(f"{action} binds nothing: {how}")
        for name in names:
            if not _is_bindable(name):
                nearest = get_close_matches(name.lower(), fields.BINDABLE, n=1)
                hint = f"did you mean :{nearest[0]}" if nearest else f"for metadata, write :metadata_{name}"
                raise ValueError(f"{action} binds :{name}, which a success does not have ({hint})")
            if name.startswith("metadata") and self.key is None:
                example = [*DEFAULT_KEY, f"metadata.{fields.metadata_name(name) or 'NAME'}"]
                raise ValueError(
                    f"{action} binds :{name}, so set key to the fields that name one translated thing, "
                    f"such as {example}".replace("'", '"')
                )


def _is_bindable(name: str) -> bool:
    return name in fields.BINDABLE or bool(fields.metadata_name(name))
