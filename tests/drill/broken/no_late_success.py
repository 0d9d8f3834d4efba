"""`retranslate`, but it gives an answer half a second of grace past the deadline."""

from streams.cli.main import main
from streams.providers.transport import Transport

send = Transport.send
Transport.send = lambda self, request, *, timeout_s, **rest: send(self, request, timeout_s=timeout_s + 0.5, **rest)
main()
