"""Pseudo-translation: visibly not a translation, yet shaped like one."""

import re
import string

NOTICE = "This is pseudo-translation from the retranslate sandbox, not a real translation."

# One letter for one, in the same case. None is in Latin-1, so the result is never taken for a decoding mistake.
_ACCENTED = "ḁḃḉḋḛḟḡḣḭĵḱḽṁṅṍṗɋṙṡṫṵṽẇẋẏẑḀḂḈḊḚḞḠḢḬĴḰḼṀṄṌṖɊṘṠṪṴṼẆẊẎẐ"
_ACCENT = str.maketrans(string.ascii_letters, _ACCENTED)
_PLAIN = str.maketrans(_ACCENTED, string.ascii_letters)
_LABEL = re.compile(r"⟦pseudo-[a-z]*⟧")
_LETTER = re.compile(r"[^\W\d_]")

PLACEHOLDER = re.compile(
    r"""
      [$%]?\{ (?: [^{}]++ | \{ (?: [^{}]++ | \{ [^{}]*+ \} )*+ \} )*+ \}       # {name}, {{name}}, ${name}, ICU
    | %(?: \(\w++\) | [0-9]++\$ )? [-+\#]? [0-9]*+ (?:\.[0-9]++)? l{0,2} [a-zA-Z@]  # %s, %1$d, %(name)s, %.2f
    | \$[A-Za-z_]\w*+
    """,
    re.VERBOSE | re.ASCII,
)
_KEPT = re.compile(
    rf"""(
      <script\b.*?(?:</script>|\Z) | <style\b.*?(?:</style>|\Z) | <!--.*?(?:-->|\Z)
    | </?[\w!?][^<>]*+>
    | &\#?\w++;
    | https?://[^\s<>"]++
    | (?<![\w.+-])[\w.+-]++@[\w.-]++
    | \\[a-z]
    | {PLACEHOLDER.pattern}
    )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)


def translate(text: str, target: str) -> str:
    """Accent the Latin letters and put a label, such as ⟦pseudo-es⟧, before the first word.

    Tags, entities, placeholders, addresses, digits and white space are kept. Only blank text comes back unchanged.
    """
    if not text.strip():
        return text
    label = f"⟦pseudo-{re.split('[^a-z]', target.lower())[0]}⟧"
    parts = _KEPT.split(text)
    for n in range(0, len(parts), 2):
        parts[n] = parts[n].translate(_ACCENT)
        if label and (letter := _LETTER.search(parts[n])):
            parts[n] = parts[n][: letter.start()] + label + parts[n][letter.start() :]
            label = ""
    result = "".join(parts)
    end = len(result.rstrip())
    return result[:end] + label + result[end:]


def restore(translated: str) -> str:
    """Undo `translate`, also on text that was translated in pieces and joined."""
    return _LABEL.sub("", translated).translate(_PLAIN)


def is_translation(translated: str, source: str) -> bool:
    """Whether all of a plain text was translated, in whatever pieces. `restore` cannot tell if one was left out."""
    return _LABEL.sub("", translated) == source.translate(_ACCENT)
