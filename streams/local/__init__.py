"""Real parts on this machine: a broker, a stand-in translation API, the demo."""
