"""Adapters to other engines. Each ``adapter`` module imports its engine only when it is bound."""
