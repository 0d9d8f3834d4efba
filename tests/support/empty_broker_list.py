"""A link that can make the tests' broker say what one says as it stops: that the cluster has no broker."""

import math
from time import monotonic

from streams.local.process import LOOPBACK
from tests.support.slow_link import SlowLink

_RETURN_S = 0.7  # a client that is not stuck has asked again by then
_PRODUCE, _FETCH = b"\x00\x00", b"\x00\x01"  # what those requests start with
_BROKERS_AT = 9  # in an answer to Metadata: after the request's number, an empty list of tags and the throttle time
_NONE, _ONE = b"\x01", b"\x02"  # the length of a list

# A client is stuck only if it is still reading that answer when the broker closes the connection.
# So the answer also names many unknown topics: the error, the name, no id, no partitions, no rights and no tags.
_UNKNOWN = [b"\x00\x03\x07" + b"x%05d" % n + bytes(17) + _NONE + bytes(5) for n in range(128 * 20)]


class EmptyBrokerList(SlowLink):
    def __init__(self, broker_bootstrap, topic_prefix):
        super().__init__(broker_bootstrap, math.inf)
        self._prefix = topic_prefix.encode()
        self._address = bytes([len(LOOPBACK) + 1]) + LOOPBACK.encode() + self._port.to_bytes(4)
        self._with_records, self._told, self._victims = set(), set(), set()
        self._until_s = 0.0

    def empty(self):
        """Each connection that has been told about topics ends with such an answer, as do those that replace it."""
        self._victims, self._until_s = set(self._told), monotonic() + _RETURN_S

    def is_over(self):
        """No client comes back any more. An admin client still gets its answer when it next asks."""
        return monotonic() > self._until_s

    def _passing(self, source, target, body):
        if body.startswith((_PRODUCE, _FETCH)):
            self._with_records.add(source)
        address_at = _BROKERS_AT + 5  # after the length and the broker's id
        if not (body.startswith(_ONE, _BROKERS_AT) and body.startswith(self._address, address_at)):
            return body
        rest = body[address_at + len(self._address) + 2 :]  # after no rack and no tags
        topics_at = rest[0] + 4  # after the cluster's id and the controller's
        # `describe_topics`, which is asked for several, would refuse an answer with more.
        if self._prefix not in body or not (rest.startswith(_ONE, topics_at) or target in self._with_records):
            return body
        self._told.add(target)
        is_victim = target in self._victims
        if not self.is_over():
            self._victims.add(target)
            self._until_s = monotonic() + _RETURN_S
        if not is_victim:
            return body
        length = bytes([rest[topics_at] | 128, len(_UNKNOWN) // 128])
        body = b"".join([body[:_BROKERS_AT], _NONE, rest[:topics_at], length, *_UNKNOWN, rest[topics_at + 1 :]])
        target.sendall(len(body).to_bytes(4) + body)
        raise ConnectionAbortedError
