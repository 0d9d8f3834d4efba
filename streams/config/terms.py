"""The `[terms]` section, and the CSV file that it names."""

import codecs
import csv
import io
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path

from streams.config.values import Section
from streams.core import keys
from streams.core.languages import language_of, parse_tag, tag_problem
from streams.core.text import leftovers
from streams.core.text.repair import repair
from streams.core.text.terms.term import Term
from streams.errors import ConfigError

MAX_FILE_BYTES = 20_000_000
MAX_TERMS = 200_000
MAX_TERM_CHARS = 500

_REQUIRED, _OPTIONAL = ("source", "target", "language_to"), ("tenant", "language_from")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20  # lines, since a sheet may have a title
_MOST_PROBLEMS = 10


class TermSettings(Section, frozen=True, kw_only=True):
    keep: tuple[str, ...] = ()
    file: str | None = None
    encoding: str | None = None  # of a file that is not Unicode

    def __post_init__(self) -> None:
        for at, name in enumerate(self.keep):
            _checked(_cleaned(name), f"keep[{at}]")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError("`encoding` must be a name such as cp1252 or shift_jis") from None

    def read(self, own_tags: Collection[str] = ()) -> tuple[Term, ...]:
        """As the file is now. `own_tags` are languages that only a provider's settings know."""
        kept = (Term(name, name) for name in map(_cleaned, self.keep))
        return *kept, *(_read(Path(self.file).expanduser(), self.encoding, own_tags) if self.file else ())


def _read(path: Path, encoding: str | None, own_tags: Collection[str]) -> list[Term]:
    terms, problems = dict[object, tuple[Term, int]](), list[str]()
    try:
        for line, cells in _records(_text(path, encoding)):
            try:
                term = _term(cells, own_tags)
                first, first_line = terms.setdefault(term.identity(), (term, line))
                if first.target != term.target:
                    raise ValueError(f"line {first_line} has another target for the same source, language and tenant")
            except ValueError as error:
                problems.append(f"Line {line}: {str(error).rstrip('.')}.")
            if len(terms) > MAX_TERMS:
                raise ValueError(f"It has more than {MAX_TERMS:,} terms, which is the limit.")
            if len(problems) == _MOST_PROBLEMS:
                break
    except OSError as error:
        raise ConfigError(f"Cannot read the terms in {path}: {error.strerror}.") from None
    except ValueError as error:
        problems.append(str(error))
    if problems:
        raise ConfigError(f"The terms in {path} cannot be used. {' '.join(problems)}")
    return [term for term, _ in terms.values()]


def _text(path: Path, encoding: str | None) -> str:
    import chardet  # it is slow to load, and most commands read no terms

    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"It is larger than {MAX_FILE_BYTES // 1_000_000} MB, which is the limit.")
    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)["encoding"] or ""
    try:
        # Any other encoding is a guess, and a wrong one would put garbled terms into translations.
        return data.decode(found if found.lower().startswith("utf") else encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        advice = 'save it as CSV UTF-8, or name its `encoding` under [terms], such as "cp1252"'
        raise ValueError(f"It is not {encoding or 'UTF-8'}: {advice}.") from None


def _records(text: str) -> Iterator[tuple[int, dict[str, str] | None]]:
    """Each row that is not blank, with its line. None stands for one that has more cells than the header."""
    lines = io.StringIO(text, newline="").readlines()
    above, separator, names = _header(lines)
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            cells = [_cleaned(cell) for cell in row]
            if any(cells):
                yield line, None if any(cells[len(names) :]) else dict(zip(names, cells, strict=False))
            line = above + reader.line_num + 1
    except csv.Error:
        raise ValueError(f"Line {line}: a quote does not end with its cell.") from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line, the separator that makes it one, and the names of its columns."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            names = [
                "_".join(name.strip().strip('"').lower().replace("-", " ").split()) for name in line.split(separator)
            ]
            if set(_REQUIRED) <= set(names):
                _check_names(names, number)
                return number, separator, names
    raise ValueError("It needs a header with the columns source, target and language_to, and must be saved as CSV.")


def _check_names(names: list[str], line: int) -> None:
    for name in names:
        if name in (*_REQUIRED, *_OPTIONAL):
            if names.count(name) > 1:
                raise ValueError(f"Line {line}: the column {name} is there twice.")
        # Other columns are notes. But with this one passed over, a tenant's terms would be everybody's.
        elif "tenant" not in names and ("tenant" in name or get_close_matches(name, ["tenant"], cutoff=0.8)):
            raise ValueError(f"Line {line}: the column {name[:40]!r} is not known. Did you mean tenant?")


def _term(cells: dict[str, str] | None, own_tags: Collection[str]) -> Term:
    if cells is None:
        raise ValueError("it has more cells than the header. Put a cell that holds the separator in quotes")
    source, target, language_to = (_checked(cells.get(name, ""), name) for name in _REQUIRED)
    # A term that is kept as it is may well be NULL or #N/A.
    if source != target and (problem := leftovers.problem(target)):
        raise ValueError(f"target {problem}")
    language_from = keys.language(cells.get("language_from"))
    return Term(
        source,
        target,
        _known(language_to.lower().replace("_", "-"), own_tags),
        cells.get("tenant", ""),
        language_from and _known(language_from, own_tags),
    )


def _cleaned(cell: str) -> str:
    """Repaired as texts are, or it would match none."""
    return " ".join(repair(cell)[0].split())


def _checked(cell: str, name: str) -> str:
    if not cell.strip("\xad\u200b "):
        raise ValueError(f"{name} is empty")
    if len(cell) > MAX_TERM_CHARS:
        raise ValueError(f"{name} is longer than {MAX_TERM_CHARS} characters, which is the limit")
    return cell


def _known(tag: str, own_tags: Collection[str]) -> str:
    if tag not in own_tags and not language_of(tag):
        if problem := tag_problem(tag):
            raise ValueError(f"{tag[:40]!r} {problem}")
        parse_tag(tag)  # which raises, and names the part that is not known
    return tag
