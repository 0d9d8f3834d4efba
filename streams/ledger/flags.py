"""Following each provider's pauses, holds and latest calls through the audit."""

from msgspec.structs import asdict
from sqlalchemy import Connection

from streams.ledger.bulk import upsert
from streams.ledger.projecting.arrivals import Arrival
from streams.ledger.records import ALL_PARTITIONS, FlagKind, ProviderFlag
from streams.ledger.tables import providers

HOLD_LASTS_MS = 150_000  # a running worker repeats a hold each minute


class Flags:
    """Read at once, changed, and written at once."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        rows = connection.execute(providers.select()).mappings()
        self._flags = {(row["provider"], row["kind"], row["partition"]): ProviderFlag(**row) for row in rows}
        self._changed: set[tuple[str, FlagKind, int]] = set()

    def note(self, event: Arrival) -> bool:
        """Returns whether the event begins, changes or ends its provider's hold."""
        answer = event.command
        if not (provider := event.provider):
            return False
        if event.kind == "attempt":
            self._note_call(provider, event)
        elif answer and answer.applied and answer.partition is not None:
            self._set(provider, "pause", answer.partition, answer.action == "pause", event)
        elif event.kind in ("held", "resumed"):
            return self._note_hold(provider, event)
        return False

    def save(self) -> None:
        upsert(self._connection, providers, [asdict(self._flags[key]) for key in self._changed])

    def _note_call(self, provider: str, event: Arrival) -> None:
        """Partitions are read in any order, so the times decide which call was last."""
        at_ms = event.at_ms
        if event.error_code == "paused":  # no request was sent
            return
        kind: FlagKind = "refusal" if event.failure_class == "rate_limited" else "call"
        last = self._flags.get((provider, kind, ALL_PARTITIONS))
        if last is None or at_ms > last.heard_ms:
            other = self._flags.get((provider, "call", ALL_PARTITIONS))
            goes_on = last and last.since_ms > (other.heard_ms if other else 0)
            self._set(provider, kind, ALL_PARTITIONS, True, event, last.since_ms if last and goes_on else at_ms)

    def _note_hold(self, provider: str, event: Arrival) -> bool:
        """Each worker speaks for its own partitions. Version 1 of `audit` names none, and speaks for all."""
        at_ms = event.at_ms
        before = self._holds(provider, at_ms)
        is_held, named = event.kind == "held", set(event.partitions)
        ended = [key[2] for key in self._flags if key[:2] == (provider, "hold") and (not named or key[2] < 0)]
        since_ms = min((flag.since_ms for flag in before if flag.failure_class == event.failure_class), default=at_ms)
        for partition in ended:
            self._set(provider, "hold", partition, False, event)
        for partition in named or {ALL_PARTITIONS}:
            self._set(provider, "hold", partition, is_held, event, since_ms)
        if is_held:
            return all(flag.failure_class != event.failure_class for flag in before)
        return not self._holds(provider, at_ms)

    def _holds(self, provider: str, now_ms: int) -> list[ProviderFlag]:
        flags = (flag for key, flag in self._flags.items() if key[:2] == (provider, "hold"))
        return [flag for flag in flags if flag.active and now_ms - flag.heard_ms <= HOLD_LASTS_MS]

    def _set(
        self, provider: str, kind: FlagKind, partition: int, active: bool, event: Arrival, since_ms: int | None = None
    ) -> None:
        key = provider, kind, partition
        if since_ms is None:
            before = self._flags.get(key)
            since_ms = before.since_ms if before and before.active == active else event.at_ms
        self._changed.add(key)
        self._flags[key] = ProviderFlag(
            provider=provider,
            kind=kind,
            partition=partition,
            active=active,
            since_ms=since_ms,
            heard_ms=event.at_ms,
            operator=event.operator,
            failure_class=event.failure_class,
            error_code=event.error_code,
            detail=event.detail,
        )
