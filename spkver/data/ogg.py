"""Ogg files that were joined end to end, or cut short.

Neither decoder reads on when a later stream has another rate or other channels, and neither
reports a missing end. Finding where the pages start is enough for both.
"""

import re

# A page starts with this, and the byte after it has a bit for "the first page of a stream".
PAGE, FIRST_PAGE = re.compile(rb"OggS\x00([\x00-\x07])"), 2
# A page's header ends with the count of its segments. Their sizes follow, a byte for each.
HEADER_BYTES = 27


def split_chain(data: bytes) -> list[bytes]:
    """The files that were joined. The streams of one file, such as a video's, begin together."""
    starts, in_beginning = [0], True
    for page in PAGE.finditer(data):
        is_first = bool(page[1][0] & FIRST_PAGE)
        if is_first and not in_beginning:
            starts.append(page.start())
        in_beginning = is_first
    return [data[start:end] for start, end in zip(starts, [*starts[1:], len(data)], strict=True)]


def ends_within_a_page(data: bytes) -> bool:
    page = data[data.rfind(b"OggS\x00") :]
    if len(page) < HEADER_BYTES:
        return True
    body = HEADER_BYTES + page[HEADER_BYTES - 1]
    return len(page) < body + sum(page[HEADER_BYTES:body])
