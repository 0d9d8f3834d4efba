"""Pseudo-translation: visibly not a translation, yet shaped like one."""

import re

from streams.local.sandbox.respelling import from_latin, respell

NOTICE = "This is pseudo-translation from the retranslate sandbox, not a real translation."

_LABEL = re.compile(r"⟦pseudo-[a-z]*⟧")
_LETTER = re.compile(r"[^\W\d_]")

# Like a real provider, the sandbox has its own idea of what is no prose, and shares no code with the pipeline's checks.
_KEPT = re.compile(
    r"""
      <(?P<element>script|style|code|pre|kbd|samp|tt|var|textarea)\b .*? (?:</(?P=element)>|\Z) | <!--.*?(?:-->|\Z)
    | <(?!html|body)(?P<marked>\w++) [^<>]*? (?:translate=.?no\b|notranslate) .*? (?:</(?P=marked)>|\Z)
    | </?[\w!?%][^<>]*+> | &\#?\w++; | \\[a-z] | `[^`\n]++`
    # The frame of a plural or select message, in ICU and in Fluent.
    | \{\s*+\w++\s*+,\s*+(?:plural|select\w*+)\s*+,[^{}]*+\{ | \}\s*+=?[\w-]++\s*+\{ | \{[^{}\n]*?-> | \[\w++\](?!\()
    | "[\w.$@-]++": | \{(?!\s*+") (?:[^{}\n]|\{[^{}\n]*+\})*+ \}
    | \$t?\([^()\n]*+\) | %[<\[]\w++[>\]][\w.]++ | \[/\w++\] | \[\w++(?:\ \w++)?=[^\[\]]*+\] | \]\([^\s()]++
    | \b(?:[Cc]ode|[Cc]oupon|SKU|[Tt]ext):?\ [A-Z][A-Z0-9-]{2,}+\b | \b[A-Z]{4,}+(?=\ at\ checkout)
    # A word with a sign or a digit in it, or capitals with hyphens: an address, a placeholder, a name or a code.
    | (?<!\w)\#(?u:\w)++
    | (?<![\w.+-]) (?=[\w.+/-]{0,64}? (?: [@$%|] | \w_ | [\w/]:[\w/+\\] | [A-Za-z]\.[A-Za-z]{2}
                                       | [A-Za-z]-?[0-9] | [0-9]-?[A-Z] | [A-Z]-[A-Z]{2} )
                     | :[a-z] | (?<![<\w])/\w++/) [!\#-%'(-;=?-Z\\^-z|~]++
    | [0-9]\ ?[多余餘]?[十百千万萬亿億兆십백천만억조]++  # part of the number
    | (?<=[0-9])\ ?(?ui: (?:thousand|tausend|[mb]ill?[ihjoó]|trilli|lakh|crore|тыс|м[иі]лл?[иіь])\w*+
                       | [kmb] | bn | mil | mio | mrd | mln | млн | млрд )(?u:\b)
    """,
    re.VERBOSE | re.ASCII | re.DOTALL,
)


def translate(text: str, target: str) -> str:
    """Respell the words in the target's script and put a label, such as ⟦pseudo-es⟧, before the first.

    Tags, entities, placeholders, addresses, codes, digits and white space are kept. Only blank text is unchanged.
    """
    if not text.strip():
        return text
    label = f"⟦pseudo-{re.split('[^a-z]', target.lower())[0]}⟧"
    parts, position = list[str](), 0
    for begin, end in [*(kept.span() for kept in _KEPT.finditer(text)), (len(text), len(text))]:
        words = respell(text[position:begin], target)
        if label and (letter := _LETTER.search(words)):
            words, label = words[: letter.start()] + label + words[letter.start() :], ""
        parts += words, text[begin:end]
        position = end
    if label and from_latin(letter_a := respell("a", target)) != "a":
        label += letter_a  # the label is in Latin letters, and the answer needs one of its own script
    result = "".join(parts)
    end = len(result.rstrip())
    return result[:end] + label + result[end:]


def restore(translated: str) -> str:
    """Undo `translate` into a language with Latin letters, also on text that was translated in pieces and joined."""
    return from_latin(_LABEL.sub("", translated))


def is_translation(translated: str, source: str, target: str) -> bool:
    """Whether all of a plain text was translated, in pieces or whole. `restore` cannot tell if one was left out."""
    return _LABEL.sub("", translated) == _LABEL.sub("", translate(source, target))
