"""`retranslate`, but the classifier commits past some records without sending them on."""

from streams.classifier.router import Routed, Router
from streams.cli.main import main

route = Router.route


def forgetful(self, origin, *record):
    [(decision, (onward, audit))] = route(self, origin, *record)
    return [Routed(decision, [audit] if origin["offset"] == 10 else [onward, audit])]


Router.route = forgetful
main()
