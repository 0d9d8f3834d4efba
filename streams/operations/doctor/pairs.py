"""Which languages to probe a provider with, since none need offer English to Spanish."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from streams.config.providers import ProviderSettings
from streams.config.settings import Settings
from streams.core import keys
from streams.core.languages import tag_problem
from streams.errors import ConfigError, RetranslateError
from streams.operations.doctor.samples import code_of, other_than, sample

_PER_ORIGIN = 3  # pairs from each status of the ledger, and from the configuration
_LEDGER_ROWS = 20_000  # the latest of each status


class Pair(NamedTuple):
    """Tags as they are keyed. With an empty `language_from`, the provider detects it."""

    language_from: str
    language_to: str

    @property
    def can_be_judged(self) -> bool:
        """A provider may rightly echo a sentence that is in the target language, or not in the one that it was told."""
        _, language = sample(*self)
        return language != code_of(self.language_to) and code_of(self.language_from) in ("", language)

    def __str__(self) -> str:
        return f"{self.language_from or 'auto'}:{self.language_to}"


LAST_RESORT = Pair("en", "es")


def parse(text: str) -> Pair:
    tags = [keys.language(tag.strip()) for tag in text.split(":")]
    if len(tags) != 2 or not tags[1]:
        raise ConfigError(f"--pair takes FROM:TO, such as de:fr or auto:pt-BR, not {text[:40]!r}.")
    for tag in filter(None, tags):
        if problem := tag_problem(tag):
            raise ConfigError(f"In --pair, {tag[:40]!r} {problem}")
    return Pair(*tags)


def candidates(settings: Settings) -> dict[str, list[Pair]]:
    """For each provider, in the order to try them. A fallback also has the pairs of those that it stands in for."""
    used, providers = _in_ledger(settings), settings.providers
    own = {name: [*used.get(name, ()), *islice(_configured(each), _PER_ORIGIN)] for name, each in providers.items()}
    found = {}
    for name in providers:
        taken_over = [pair for other, each in providers.items() if name in each.fallback for pair in own[other]]
        pairs = dict.fromkeys([*own[name], *taken_over[:_PER_ORIGIN], LAST_RESORT])
        found[name] = sorted(pairs, key=lambda pair: not pair.can_be_judged)
    return found


def _configured(provider: ProviderSettings) -> Iterator[Pair]:
    named = [(each.match.language_from or "", each.match.language_to or "") for each in provider.overrides]
    named += product(provider.source_languages or [""], provider.target_languages or [""])
    for source, target in dict.fromkeys((keys.language(source), keys.language(target)) for source, target in named):
        if source or target:
            yield Pair(source or other_than(target), target or other_than(source))


def _in_ledger(settings: Settings) -> dict[str, list[Pair]]:
    """By provider: the commonest pairs that have worked, that jobs wait with, and that jobs died with."""
    from sqlalchemy import func, select

    from streams.ledger.database import Database
    from streams.ledger.location import default_files
    from streams.ledger.tables import jobs

    found: dict[str, list[Pair]] = {}
    try:
        if not (settings.ledger and settings.ledger.url) and not any(file.exists() for file in default_files(settings)):
            return found
        with Database(settings) as ledger, ledger.read() as connection:
            for statuses in (["success"], ["pending", "retrying"], ["dlq"]):
                latest = (
                    select(jobs.c.provider, jobs.c.language_from, jobs.c.language_to)
                    .where(jobs.c.status.in_(statuses), jobs.c.language_to != "", jobs.c.resolved_by.is_(None))
                    .order_by(jobs.c.changed_ms.desc())
                    .limit(_LEDGER_ROWS)
                    .subquery()
                )
                rows = connection.execute(select(latest).group_by(*latest.c).order_by(func.count().desc())).all()
                for name in settings.providers:
                    pairs = [Pair(keys.language(source), keys.language(to)) for of, source, to in rows if of == name]
                    found.setdefault(name, []).extend(pairs[:_PER_ORIGIN])
    except (RetranslateError, OSError):  # the checks of the ledger and the state folder report it
        pass
    return found
