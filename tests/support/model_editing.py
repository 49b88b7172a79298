"""Editing a model file so that its checksum is valid, to test the validation behind the checksum."""

import json
import zlib


def update_checksum(path):
    data = path.read_bytes()
    data_start = 8 + int.from_bytes(data[:8], "little")
    start, end = (
        data_start + offset for offset in json.loads(data[8:data_start])["checksum"]["data_offsets"]
    )
    checksum = zlib.crc32(data[:start] + data[end:])
    path.write_bytes(data[:start] + checksum.to_bytes(4, "little") + data[end:])
