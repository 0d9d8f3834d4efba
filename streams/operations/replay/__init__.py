"""`retranslate replay`, and the forecast of what failure events would do, which an import uses too."""
