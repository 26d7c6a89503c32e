"""The one rule from scores to calls, with its reasons and what a batch of calls is worth."""
