"""Every decision, as pure code: no Kafka, HTTP, storage or clock is imported below this package."""
