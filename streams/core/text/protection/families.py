"""The placeholder syntaxes in use. The tests try each example, and hold the table in docs/using/text.md to this one."""

import re
from typing import NamedTuple


class Family(NamedTuple):
    """`pattern` is verbose, and starts at one of `FIRST_CHARACTERS`. Where two match, the earlier family counts.

    Prose can look like a family that is not `certain`. Such a placeholder must be kept, but an answer may gain one.
    """

    name: str
    examples: tuple[str, ...]
    pattern: str
    certain: bool = True


FIRST_CHARACTERS = r"{%$:*\[_<«@#'"

_WIDTH = r"[-+\#0']{0,3}(?:[0-9]{1,3}|\*(?:[0-9]\$)?)?(?:\.(?:[0-9]{1,2}|\*(?:[0-9]\$)?))?(?:hh?|ll?|[qLzjt]|I64)?"
_NOT_AFTER_NUMBER = r"(?<![0-9]%)(?<![0-9][\ \u00a0\u202f]%)"  # 50%-a, 5 %ige
_NOT_IN_WORD = r"(?<![A-Za-z0-9\u00c0-\u052f].)"  # placed after the first character
_UNIT = "(?:px|pt|[smhdwyx]|ms|min|sec|hr|st|nd|rd|th|[kmc]m|kg|[kKMG]B)"
_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,100}"
_FIELD = r"[A-Za-z]{1,50}_\w{1,50}"  # not a quoted word or name, such as «YouTube»
# Only its meaning tells [name] from [sic] or [music].
_FIELD_WORD = (
    "(?i:[a-z]{0,20}name|e-?mail|phone|address|city|country|company|customer|user|recipient|sender|product|store"
    "|date|time|amount|price|total|count|quantity|number|id|code|url|link)"
)
_FLUENT_NAME = r"[A-Za-z][\w-]{0,100}"
FLUENT_VALUE = rf"(?:[$-]?{_FLUENT_NAME}(?:\.{_FLUENT_NAME})?(?:\([^{{}}\n]{{0,200}}\))?)"

# A printf directive that takes the next argument, whichever that is.
UNNUMBERED = rf"%{_WIDTH}[diuoxXfFeEgGaAcCsSp@rvqtTwb]"
# Tells, of the placeholders that were found, those that show a text to be a printf format.
PRINTF = re.compile(r"%(?:%|.*[sdifu@])")

# Every repeat is bounded or stops at the next bracket, which keeps a scan linear.
FAMILIES = (
    Family(
        "Mustache, Jinja, Liquid, i18next",
        ("{{ user.name }}", "{{{html}}}", "{{count, number}}", "{% if x %}", "{# note #}"),
        r"\{\{\{[^{}\n]{1,200}\}\}\} | \{\{[^{}\n]{1,200}\}\} | \{%[^{}\n]{1,200}%\} | \{\#\ [^{}\#\n]{1,200}\ \#\}",
    ),
    Family(
        "Shell, JavaScript, Ruby",
        ("${total}", "${cart.size()}", "${a + b}", "%{count}", "%<price>.2f"),
        r"""[$%]\{[^\W\d][\w.:-]{0,100}\} | \$\{\ ?[^\W\d][^{}\n,]{0,100}\}
          | %<\w{1,100}>[-+\#0-9.]{0,8}[a-zA-Z]""",
    ),
    Family(
        "Python, .NET, Java, ICU",
        ("{count}", "{0}", "{}", "{price:.2f}", "{0:dd MMM}", "{day, date, short}", "'{'"),
        r"""\{(?:\$?\w[\w.\[\]-]{0,100})?(?:![rsa])?(?::[^{}\s]{1,40})?\}
          | \{\ ?\$?\w{1,100}\ ?(?:,\ ?(?:number|date|time|duration|ordinal|spellout|-?[0-9])[^{}\n]{0,60})?\}
          | \{\w{1,100}:[%dMyHh][^{}\n]{1,40}\} | '[{}]'""",
    ),
    Family(
        "Fluent",
        ("{ $user-name }", "{ -brand-name }", "{ menu.title }", "{ NUMBER($n, style: 1) }"),
        rf"""\{{\ {{0,4}}(?:{FLUENT_VALUE}|"[^"\n]{{0,40}}"(?=\ ))\ {{0,4}}\}}""",
    ),
    Family(
        "printf",
        ("%s", "%d", "%.2f", "%lld", "%zu", "%*d", "%1$s", "%(city)s", "%[1]d", "%%"),
        rf"""%(?:\(\w{{1,100}}\)|[0-9]{{1,2}}\$(?!\#@)|\[[0-9]{{1,2}}\]){_WIDTH}[a-zA-Z@]
           | %%(?![A-Za-z_]\w{{2,100}}%%|[=\[])
           # Not "50% off", "100%sure" or the "%d0" of a URL.
           | %(?<![0-9]%)[-+\#]?[0-9]{{0,2}}(?:\.[0-9]{{1,2}})?l{{0,2}}[sdifu](?![A-Za-z0-9])
           | %{_NOT_AFTER_NUMBER}{_WIDTH}[sdifu](?![A-Za-z0-9])
           | %{_NOT_AFTER_NUMBER}(?:(?:0[0-9]|\.[0-9])l?[df]|ld|ll[du]|(?:[sd]|l[ui])(?={_UNIT}\b))""",
    ),
    Family(
        "Apple",
        ("%@", "%2$@", "%#@files@"),
        r"%(?:[0-9]{1,2}\$)?\#@\w{1,100}@ | %(?<![0-9]%)[-+\#]?[0-9]{0,2}(?:\.[0-9]{1,2})?l{0,2}@(?![A-Za-z0-9])",
    ),
    Family(
        "Mail merge",
        ("*|FNAME|*", "%FIRST_NAME%", "%%name%%", "##name##", "{!Contact.Name}", "[%name%]", "<%= name %>"),
        r"""\*\|[^|\n]{1,100}\|\* | %%[A-Za-z_]\w{2,100}%% | %%[=\[][^%\n]{1,200}[=\]]%%
          | %(?<![0-9]%)(?![0-9A-Fa-f]{2}%)[A-Za-z_][A-Za-z0-9_.-]{0,100}[A-Za-z0-9_]%
          | \{![\w.$]{1,100}\} | \[%[^%\n]{1,200}%\] | <%[^%\n]{1,200}%> | \#\#[A-Za-z_][A-Za-z0-9_.]{1,100}\#\#""",
    ),
    Family(
        "i18next nesting, Vue links",
        ("$t(common.help)", '$t(files, {"count": {{n}} })', "@:common.help"),
        r"\$t\([^()\n]{1,200}\) | @(?:\.[a-z]{1,12})?:(?a:[A-Za-z_]\w{0,50}(?:\.\w{1,50}){0,9})",
    ),
    Family("Numbered tags", ("<0>", "</0>", "<1/>"), r"</?[0-9]{1,3}\ ?/?>"),
    Family(
        "Rarer printf, strftime",
        ("%x", "%#08X", "%v", "%r", "%Y", "%-m"),
        rf"""%{_NOT_AFTER_NUMBER}(?![0-9][A-Fa-f]){_WIDTH}(?!n)[A-Za-z](?![A-Za-z0-9])
           | %[sd@](?<![0-9]%.)(?=[A-Z])""",
        certain=False,
    ),
    Family(
        "Qt",
        ("%1", "%L1", "%n"),
        r"""%(?:(?<![0-9]%)|(?<=%[0-9]%))
            (?: (?P<qt>L?[1-9][0-9]?)(?![0-9]|[.,][0-9]|['’](?!s\b)\w)(?:%(?![\w%]))? | L?n(?![A-Za-z0-9]) )""",
        certain=False,
    ),
    Family(
        "MediaWiki, browser extensions",
        ("$1",),
        rf"\${_NOT_IN_WORD}(?P<dollar>[1-9])(?![\w/+-]|[.,][0-9])",
        certain=False,
    ),
    Family(
        "Names after a sign",
        ("$name", "$user.first_name", "$COUNT$", "$(name)", ":attribute", "%site"),
        # Not the "$US" or "$bn" of a price, nor the colon of "Note:this" or of a smile.
        rf"""\${_NOT_IN_WORD}(?!(?:[A-Z]{{1,3}}|[mk]|[bm]n)(?![A-Za-z_$]))
             (?:\({_NAME}\)|{_NAME}(?:\$(?![A-Za-z_{{])|(?:(?:\.|->)(?=[a-z_]){_NAME}){{0,9}}))
           | :(?<![^\s(\["'“„«>/].)(?:(?=[a-z_])|(?<!..)(?=[A-Z][a-z]))(?=\w\w){_NAME}(?::(?!\w))?(?![^\W\u0e00-\uffff])
           | %{_NOT_AFTER_NUMBER}{_NOT_IN_WORD}(?![a-f][0-9a-f](?:%|\b))(?P<word>[a-z]{_NAME})(?!\w)""",
        certain=False,
    ),
    Family(
        "Names in brackets",
        ("[[customer_name]]", "[FIRST_NAME]", "__store_name__", "<<First Name>>", "«First_Name»", "{First Name}"),
        rf"""\[\[\ ?[A-Za-z_][\w.:-]{{0,100}}\ ?\]\] | \[{_FIELD}\](?!\()
           | _{_NOT_IN_WORD}_[A-Za-z][A-Za-z0-9_.]{{0,100}}?__
           | <<(?:{_FIELD}|[A-Z]?[a-z]{{1,20}}\ ?[A-Z][a-z]{{1,20}})>> | «{_FIELD}»
           | \{{[A-Za-z]{{1,30}}(?:\ [A-Za-z]{{1,30}}){{1,2}}\}}""",
        certain=False,
    ),
    Family(
        "Fields in square brackets",
        ("[name]", "[NAME]", "[FirstName]", "[order.id]"),
        rf"""\[(?: (?:[A-Za-z]{{1,20}}[.-])?{_FIELD_WORD}
                 | [A-Za-z][a-z]{{1,20}}(?:[A-Z][a-z]{{1,20}}|ID){{1,4}} )\](?![(\[])""",
        certain=False,
    ),
    Family(
        "BBCode, shortcodes",
        ("[url=/help]", "[/url]", '[gallery id="7"]'),
        r"""\[/[A-Za-z][\w-]{0,30}\] | \[(?P<opens>[A-Za-z][\w-]{0,30})\]
          | \[(?:[a-z][\w-]{0,30}\ )?[a-z][\w-]{0,30}=[^\[\]\n]{1,300}\]""",
        certain=False,
    ),
)
