"""The steps that read a user's file. Each runs in a child process, in the attempt's folder, and answers in files."""

import errno
import importlib
import os
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec

from streams.core.calls import Format
from streams.core.formats.inline import MAX_DEPTH, TooDeep, Unwritable
from streams.core.left_out import LeftOut, excess, left_out_of, shortened, text_of
from streams.documents import refusals
from streams.documents.attempt import AttemptFailed
from streams.documents.formats.parsed import Parsed
from streams.documents.refusals import MB

Step: TypeAlias = Literal["parse", "rebuild", "inspect"]

OPTIONS, FAILURE, BLOCKS, TRANSLATIONS = "options.json", "failure.json", "blocks.json", "translations.json"
ARTIFACT = "artifact"
_EXTRACTED = "extracted.txt"
_SHORT_TEXT_BYTES = 100_000
MAX_BLOCKS = 200_000
ZIPPED = (".docx", ".pptx", ".xlsx")

# By suffix, the module under `formats` that reads the file.
BUILT_IN = {
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".docx": "docx",
    ".pdf": "pdf",
}


class StepOptions(msgspec.Struct, frozen=True, kw_only=True):
    suffix: str
    language_to: str
    max_characters: int
    max_file_mb: int
    max_image_pages_percent: int = 0
    max_left_out_percent: int = 0
    command: tuple[str, ...] | None = None

    @property
    def source(self) -> str:
        return f"source{self.suffix}"

    @property
    def as_text(self) -> bool:
        """Whether only the text of the source comes back."""
        return self.command is not None or self.suffix == ".pdf"

    @property
    def readable(self) -> str:
        """The file that the blocks are taken from."""
        return _EXTRACTED if self.as_text else self.source


class Blocks(msgspec.Struct):
    texts: list[str]  # distinct, so that a repeated header or cell is paid for once
    format: Format
    repairs: tuple[str, ...]  # what the success must say of the source
    left_out: tuple[LeftOut, ...]


def perform(step: str) -> None:
    options = msgspec.json.decode(Path(OPTIONS).read_bytes(), type=StepOptions)
    try:
        {"parse": _parse, "rebuild": rebuild, "inspect": _inspect}[step](options)
    except Exception as error:
        Path(FAILURE).write_bytes(msgspec.json.encode(_explain(error, step, options).failure))


def _explain(error: Exception, step: str, options: StepOptions) -> AttemptFailed:
    match error:
        case AttemptFailed():
            return error
        case TooDeep() if step == "parse":
            return refusals.damaged(f"The file is nested more than {MAX_DEPTH} levels deep.")
        case Unwritable():
            return refusals.suspect(str(error), error.answer)
        case ModuleNotFoundError():
            advice = "Install retranslate[documents] on the workers, then redrive."
            return refusals.not_set_up(
                "extra_missing", f"Reading {options.suffix} needs the module {error.name}.", advice
            )
        case MemoryError():
            return refusals.too_large("The parser ran out of memory.", "parser_memory_mb")
        case OSError(errno=errno.EFBIG):
            return refusals.too_large(f"The output is larger than {options.max_file_mb} MB.", "max_file_mb")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EIO | errno.EMFILE | errno.EAGAIN | errno.ENOMEM):
            return refusals.interrupted()
    cause = f"{type(error).__name__}: {str(error)[:200]}".encode(errors="replace").decode()
    if step == "parse":
        return refusals.damaged(f"The file cannot be read as {options.suffix} ({cause}).")
    return refusals.suspect(f"The translated file is not sound ({cause}).")


def _load(options: StepOptions, path: Path) -> Parsed:
    name = "text" if options.as_text else BUILT_IN[options.suffix]
    parsed: Parsed = importlib.import_module(f"streams.documents.formats.{name}").load(path)
    return parsed


def _parse(options: StepOptions) -> None:
    unread, image_pages = list[LeftOut](), list[LeftOut]()
    if options.command:
        _run_command(options.command, options)
    elif options.as_text:
        from streams.documents.formats.pdf import extract

        unread, image_pages = extract(Path(options.source), Path(_EXTRACTED), options.max_image_pages_percent)
    parsed = _load(options, Path(options.readable))
    left_out = [*unread, *left_out_of(parsed)]
    translated = sum(map(len, map(text_of, parsed.blocks) if parsed.format == "html" else parsed.blocks))
    is_markup = not options.as_text and BUILT_IN[options.suffix] in ("html", "markdown")
    if message := excess(left_out, translated, options.max_left_out_percent, is_markup=is_markup):
        raise refusals.left_out(message, is_pdf=options.suffix == ".pdf")
    if not parsed.blocks:
        raise refusals.no_text("The file holds no text to translate.")
    if (characters := sum(map(len, parsed.blocks))) > options.max_characters:
        message = f"The file holds {characters:,} characters, and the limit is {options.max_characters:,}."
        raise refusals.too_large(message, "max_characters")
    if len(parsed.blocks) > MAX_BLOCKS:
        message = f"The file holds more than {MAX_BLOCKS:,} paragraphs and cells."
        raise refusals.refused("too_large", message, "Split the file and submit the parts.", "too_large")
    repairs = ("image_pages_left_out",) if image_pages else ()
    blocks = Blocks(list(dict.fromkeys(parsed.blocks)), parsed.format, repairs, shortened([*left_out, *image_pages]))
    Path(BLOCKS).write_bytes(msgspec.json.encode(blocks))


def _run_command(command: tuple[str, ...], options: StepOptions) -> None:
    import subprocess

    # The copy has a name of our choosing, so nothing that a user wrote becomes an argument.
    words = [word.replace("{input}", str(Path(options.source).absolute())) for word in command]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with Path(_EXTRACTED).open("wb") as output, Path("errors.txt").open("w+b") as errors:
        try:
            status = subprocess.call(words, stdout=output, stderr=errors, env=environment)
        except (FileNotFoundError, PermissionError) as error:
            advice = f"Install it on the workers or correct the parser for {options.suffix}, then redrive."
            message = f"Cannot run {words[0]}: {error.strerror}."
            raise refusals.not_set_up("parser_missing", message, advice) from None
        if max(os.fstat(file.fileno()).st_size for file in (output, errors)) > options.max_file_mb * MB:
            raise refusals.too_large(f"The parser printed more than {options.max_file_mb} MB.", "max_file_mb")
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 500))
        said = errors.read().decode(errors="replace").strip()
    if status < 0:
        raise refusals.ended_by(-status)
    if status:
        advice = "Run the parser on the file to see why. A file with a password or with damage must be saved again."
        raise refusals.refused("parser_failed", f"{words[0]} exited with status {status}. {said}".strip(), advice)


def is_short_text(options: StepOptions, folder: Path) -> bool:
    """Joining its paragraphs again cannot hang, and takes less time than starting a process."""
    is_text = options.as_text or BUILT_IN[options.suffix] == "text"
    return is_text and (folder / options.readable).stat().st_size <= _SHORT_TEXT_BYTES


def rebuild(options: StepOptions, folder: Path = Path()) -> None:
    parsed = _load(options, folder / options.readable)
    texts = msgspec.json.decode((folder / TRANSLATIONS).read_bytes(), type=list[str])
    translations = dict(zip(dict.fromkeys(parsed.blocks), texts, strict=True))
    if not all(text.strip() for text in texts):
        raise refusals.suspect("A paragraph came back empty.")
    shape = parsed.shape
    parsed.save(translations, options.language_to, folder / ARTIFACT)
    del parsed
    try:
        written = _load(options, folder / ARTIFACT)
    except AttemptFailed as error:
        raise refusals.suspect(f"The translated file cannot be read back. {error.failure.message}") from None
    if not written.blocks or written.shape != shape:
        raise refusals.suspect("The translated file does not have the structure of its source.")


def check_whole(path: Path, suffix: str) -> None:
    """Check the two ends of what a provider built. This parses nothing, and so needs no child process."""
    with path.open("rb") as file:
        head = file.read(MB)
        file.seek(max(0, path.stat().st_size - 2048))
        tail = file.read()
    if not head.strip():
        raise refusals.suspect("The provider's file is empty.")
    if suffix == ".pdf" and not (b"%PDF-" in head[:1024] and b"%%EOF" in tail):
        raise refusals.suspect("The provider's file is not a whole PDF.")


def _inspect(options: StepOptions) -> None:
    """Unpack what a provider built. It is paid for by now, so this must work without the `documents` extra."""
    import zipfile

    with zipfile.ZipFile(ARTIFACT) as archive:
        if archive.testzip() or "[Content_Types].xml" not in archive.namelist():
            raise refusals.suspect(f"The provider's file is not a whole {options.suffix} file.")
