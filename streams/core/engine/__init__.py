"""The worker as a pure function of events and time. `engine.py` is the way in."""
