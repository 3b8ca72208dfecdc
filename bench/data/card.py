"""Moved to `bench.data.cards`."""

from bench.data.cards.schema import Card

__all__ = ["Card"]
