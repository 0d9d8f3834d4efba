"""`paid once`: the provider's meter against the audit."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from streams.drill.checks.case import Case, Finding, Story


def paid_once(case: Case) -> Finding:
    finding = Finding(breaches=[f"request {call.request} is for no job that was sent" for call in case.strays])
    owners: dict[str, tuple[str, str]] = {}
    for story in case.stories.values():
        finding.examined += len(story.calls)
        finding.breaches += [*_repeats(story), *_after_the_end(case, story)]
        for call in story.calls:
            if owners.setdefault(call.key, (story.event.id, call.text)) != (story.event.id, call.text):
                finding.breaches.append(f"{story} was sent under the key of another text")
    return finding


def wasted_requests(story: Story) -> int:
    """How many billed requests had a segment billed again later. The repeat may be spread over several requests."""
    paid_in: dict[str, int] = {}
    wasted = set()
    for call in story.calls:
        if call.billed:
            if call.text in paid_in:
                wasted.add(paid_in[call.text])
            paid_in[call.text] = call.request
    return len(wasted)


def _repeats(story: Story) -> Iterator[str]:
    keys = defaultdict(set)
    for call in story.calls:
        keys[call.text].add(call.key)
    if any(len(used) > 1 for used in keys.values()):
        yield f"{story} was sent again under a new key"
    sent = story.sent()
    if len(story.requests()) > len(sent):
        yield f"{story} was in {len(story.requests())} requests, and the audit has {len(sent)}"
    lost = sum(bool(audit.possibly_billed) for audit in sent)
    if (again := wasted_requests(story)) > lost:
        yield f"{story} had {again} paid calls repeated, with {lost} calls audited as possibly billed"
    answered = sum(audit.kind == "attempt" and audit.failure_class is None for audit in sent)
    if (billed := sum(bool(call.billed) for call in story.requests())) > answered + lost:
        yield f"{story} was billed {billed} times, and the audit allows for {answered + lost}"


def _after_the_end(case: Case, story: Story) -> Iterator[str]:
    """A dead job may be called again once a later event has started a new round; `never early` judges when."""
    last_letters = [letter for letter in story.dead_letters if story.next_due_ms(letter.occurred_at) is None]
    for ending in (*story.successes, *last_letters):
        for call in case.sent_between(story, ending.occurred_at, inf):
            yield f"{story} was sent {call.arrived_at - ending.occurred_at / 1000:.3f} s after it had finished"
