"""The encoding of a text file that does not name one."""


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 with its byte-order mark, or Windows-1252. All else then fails as UTF-8."""
    from charset_normalizer import from_bytes

    fitting = from_bytes(
        content,
        threshold=1e9,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    )
    # Windows-1252 comes last: nearly any bytes are valid in it, even a lone € in UTF-8.
    return min((match.encoding for match in fitting), key="cp1252".__eq__, default="utf_8")
