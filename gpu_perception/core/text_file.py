"""Reads the text files that users edit."""

import codecs


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, unless a byte-order mark says UTF-16."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors)
