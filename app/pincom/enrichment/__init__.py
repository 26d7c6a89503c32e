"""Tests of accepted genes against gene sets."""
