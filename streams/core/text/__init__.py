"""Pure text work around a call: repair, mask, split, and check the answer."""
