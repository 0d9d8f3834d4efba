"""`retranslate resume`."""

from streams.cli.pause import switch
from streams.operations.commands import plans

resume = switch(
    plans.resume, "End a pause of PROVIDER. A hold for a bad key, a spent quota or an outage ends by itself."
)
