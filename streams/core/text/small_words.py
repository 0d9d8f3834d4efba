"""The small words of English, in lower case. They tell a sentence from a name, and English from other languages."""

# These are hardly another language's.
ONLY_ENGLISH = frozenset({"and", "from", "our", "that", "the", "this", "with", "you", "your"})
# Names have these too: Fruit Of The Loom.
IN_NAMES = frozenset({"a", "an", "and", "of", "the"})
SMALL_WORDS = ONLY_ENGLISH.union(
    IN_NAMES,
    ("all", "are", "at", "be", "by", "for", "has", "have", "how", "in", "is", "it", "not", "on", "to", "we", "will"),
)
