"""The precision of each op: its reason, its price, and how to change it."""
