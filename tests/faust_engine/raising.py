"""The command line, with a router that raises on one job."""

import runpy

from streams.classifier.router import Router

route = Router.route


def raising(self, origin, key, value, *rest):
    if b"raises" in value:
        raise ZeroDivisionError(value)
    return route(self, origin, key, value, *rest)


Router.route = raising
runpy.run_module("streams", run_name="__main__")
