"""Kafka clients, topics and transactions, shared by every role."""
