"""Failures that are not the provider's fault. Their codes start with `document_`, so that no provider is held."""

import signal
from typing import Literal

from streams.core.calls import Failure
from streams.documents.attempt import AttemptFailed

MB = 1024 * 1024


def refused(code: str, message: str, advice: str, reason: Literal["invalid", "too_large"] = "invalid") -> AttemptFailed:
    """The file, or the event that names it, needs a person."""
    return AttemptFailed(Failure("permanent", f"document_{code}", message, reason=reason, advice=advice))


def too_large(message: str, setting: str) -> AttemptFailed:
    advice = f"Split the file and submit the parts, or raise `{setting}` under [documents] and redrive."
    return refused("too_large", message, advice, "too_large")


def damaged(message: str) -> AttemptFailed:
    return refused("damaged", message, "Open the file in the program that made it, save it again and submit the copy.")


def encrypted(message: str) -> AttemptFailed:
    return refused("encrypted", message, "Save a copy without a password and submit that.")


def no_text(message: str) -> AttemptFailed:
    advice = "If it is a scan, run OCR on it and submit the result, or name an OCR command under [documents.parsers]."
    return refused("no_text", message, advice)


def image_pages(numbers: list[int], pages: int) -> AttemptFailed:
    listed = ", ".join(map(str, numbers[:20])) + (", ..." if numbers[20:] else "")
    advice = (
        "If they are scans, run OCR on the file and submit the result. If they are pictures that may be left out, "
        "raise `max_image_pages_percent` under [documents] and redrive."
    )
    return refused("no_text", f"No text can be read on {len(numbers)} of the PDF's {pages} pages: {listed}.", advice)


def left_out(message: str, *, is_pdf: bool) -> AttemptFailed:
    remedy = (
        "Submit the file that the PDF was made from, or run OCR on it and submit the result."
        if is_pdf
        else "Put the text at those places into ordinary paragraphs, and submit the copy."
    )
    advice = f"{remedy} To do without that text, raise `max_left_out_percent` under [documents] and redrive."
    return refused("left_out", message, advice)


def not_set_up(code: str, message: str, advice: str) -> AttemptFailed:
    """The job may be sound, and the worker's set-up cannot serve it."""
    return AttemptFailed(Failure("permanent", f"document_{code}", message, advice=advice))


def unavailable(code: str, message: str, advice: str) -> AttemptFailed:
    """Worth another attempt. The advice is read once those have run out."""
    return AttemptFailed(Failure("transient", f"document_{code}", message, advice=advice))


def suspect(message: str, answer: str | None = None) -> AttemptFailed:
    """What came back does not make a sound document."""
    advice = "The translation is at fault, not the file. Look at it, then redrive with --fresh-key or resolve the job."
    return AttemptFailed(Failure("review", "document_invalid_artifact", message, answer=answer, advice=advice))


def interrupted() -> AttemptFailed:
    advice = "Check that the worker's machine has memory and disk to spare, then redrive."
    return unavailable("parser_interrupted", "The parser was ended by something other than this worker.", advice)


def ended_by(number: int) -> AttemptFailed:
    """A parser died of a signal: sent from outside, or caused by the file that it read."""
    if number in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        return interrupted()
    return damaged(f"The parser crashed on this file: {signal.strsignal(number)}.")
