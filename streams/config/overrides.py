"""One `[[providers.NAME.overrides]]` table."""

from typing import Literal, TypeAlias

from streams.config.values import Section
from streams.core import keys
from streams.core.calls import NO_OPTIONS, Options
from streams.core.languages import tag_problem
from streams.core.options import Override

Formality: TypeAlias = Literal["more", "less", "prefer_more", "prefer_less"]


class OverrideMatch(Section, frozen=True, kw_only=True):
    tenant: str | None = None
    language_from: str | None = None
    language_to: str | None = None

    def __post_init__(self) -> None:
        if self.tenant is None and self.language_from is None and self.language_to is None:
            raise ValueError("it needs one of `tenant`, `language_from` and `language_to`")
        for key in ("language_from", "language_to"):
            if (tag := getattr(self, key)) is not None and (problem := tag_problem(keys.language(tag))):
                raise ValueError(f"`{key}` {problem}")


class OverrideSettings(Section, frozen=True, kw_only=True):
    match: OverrideMatch
    glossary: str | None = None  # empty for none, in place of the provider's
    formality: Formality | None = None
    model: str | None = None
    instructions: str | None = None

    def __post_init__(self) -> None:
        if self.options == NO_OPTIONS:
            raise ValueError("it needs one of `glossary`, `formality`, `model` and `instructions`")
        if "" in (self.model, self.instructions):
            raise ValueError("`model` and `instructions` must not be empty")

    @property
    def options(self) -> Options:
        return Options(self.glossary, self.formality, None, self.model, self.instructions)

    def override(self) -> Override:
        match = self.match
        return Override(
            tenant=match.tenant, language_from=match.language_from, language_to=match.language_to, options=self.options
        )
