"""The text of a job whose format is `markdown`. A worker parses it itself, so its size is bounded."""

import re

from streams.core.calls import Failure
from streams.core.formats.inline import MAX_DEPTH, TooDeep, Unwritable
from streams.core.formats.markdown import Markdown
from streams.core.left_out import LeftOut

_MAX_CHARS = 50_000
_MAX_LINES = 2000
_MAX_BRACKETS = 1000  # the parser may try each as the start of a link, MAX_DEPTH times
_MAX_CELLS = 20_000  # the parser fills up the short rows of a table


class MarkdownText:
    def __init__(self, source: str) -> None:
        self._source, self._parsed = source, Markdown(source)
        self.every_block = self._parsed.blocks  # with those that repeat
        self.blocks = list(dict.fromkeys(self.every_block))  # HTML; none if there is nothing to translate

    def left_out(self) -> list[LeftOut]:
        return self._parsed.left_out()

    def render(self, translations: list[str]) -> str | Failure:
        """Takes one translation for each block."""
        if translations == self.blocks:
            return self._source
        try:
            text = self._parsed.render(dict(zip(self.blocks, translations, strict=True)))
            if Markdown(text).shape == self._parsed.shape:
                return text
            message, answer = "The translation does not have the structure of its source.", text
        except Unwritable as error:
            message, answer = str(error), error.answer
        except (TooDeep, ValueError):
            message, answer = "The translation cannot be read as Markdown.", "\n\n".join(translations)
        advice = "Look at the answer, then redrive with --fresh-key or resolve the job."
        return Failure("review", "markdown_changed", message, billed=True, answer=answer, advice=advice)


def parse_markdown(text: str) -> MarkdownText | Failure:
    lines = re.split(r"\r\n?|\n", text[: _MAX_CHARS + 1])
    for what, count, limit in (
        ("characters", len(text), _MAX_CHARS),
        ("lines", len(lines), _MAX_LINES),
        ("opening brackets", text.count("["), _MAX_BRACKETS),
        ("lines times table columns", len(lines) * max(line.count("|") for line in lines), _MAX_CELLS),
    ):
        if count > limit:
            message = f"The Markdown has {count:,} {what}; the limit is {limit:,}."
            advice = "Submit it as a document, or in parts."
            return Failure("permanent", "markdown_too_large", message, reason="too_large", advice=advice)
    try:
        return MarkdownText(text)
    except TooDeep:
        message = f"The Markdown is nested more than {MAX_DEPTH} levels deep."
    except ValueError:  # such as from a character reference of thousands of digits
        message = "The text cannot be read as Markdown."
    return Failure("permanent", "markdown_unreadable", message, reason="invalid", advice="Redrive a corrected text.")
