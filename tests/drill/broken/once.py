"""`retranslate`, but a duplicate reopens a job that has succeeded."""

from streams.cli.main import main
from streams.core.lifecycle import arrivals

reopens = arrivals._reopens
arrivals._reopens = lambda row, *rest: row.state == "succeeded" or reopens(row, *rest)
main()
