"""The shell around `core/engine`: clocks, threads, Kafka, RocksDB and HTTP. It decides nothing."""
