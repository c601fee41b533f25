"""The line PC's client. It is also built alone, as `mes_uploader`, so its imports are relative and stay inside it."""

__version__ = "0.1.0"
