"""Overread from Python: `overread.Client` for a running site, and `overread.trl` for PU-DPO in TRL."""

from overread.client import Client, OverreadError

__all__ = ["Client", "OverreadError"]
