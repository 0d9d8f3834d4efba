"""`retranslate reconcile`: finding what became of every record on `failures`."""
