"""`retranslate`, but a call whose connection was lost is audited as free."""

from streams.cli.main import main
from streams.providers import transport

broken = transport._broken
transport._broken = lambda error, sent: broken(error, False)
main()
