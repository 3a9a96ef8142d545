"""Prints PNG, JNG and MNG files for pngcheck. Model-written from its manual and the formats' lists of chunks."""

import base64
import json
import random
import struct
import sys
import zlib

random.seed(sys.argv[1])
MNG = "MEND LOOP ENDL DEFI PLTE tRNS BASI CLON DHDR PAST DISC BACK FRAM MOVE CLIP SHOW TERM SAVE SEEK eXPI fPRI nEED"
MNG += " pHYg PROM IPNG PPLT IJNG DROP DBYK ORDR MAGN evNT IHDR JHDR IDAT IEND"
PNG = "PLTE tRNS bKGD cHRM eXIf fRAc gAMA gIFg gIFt gIFx hIST iCCP iTXt oFFs pCAL pHYs sBIT sCAL sPLT sRGB sTER tEXt"
PNG += " zTXt tIME IDAT JDAT JDAA JSEP cmOD cpIp mkBF mkBS mkBT mkTS msOG pcLb prVW spAL ABCD abcd"
SIZES = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16, 18, 19, 20, 21, 22, 24, 26, 28, 32, 41]
TEXTS = [b"", b"", b"", b"", b"Title\0", b"Title\0\0", b"\0011.5e3\0002", b"a\0\0\0en\0t\0x"]


def chunk(name: str, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name.encode() + data + struct.pack(">I", zlib.crc32(name.encode() + data))


def body(names: str) -> bytes:
    small = bytes(random.choices([0, 1, 2, 3, 4, 8, 16, 65, 255], [12, 8, 3, 2, 1, 2, 1, 1, 1], k=random.choice(SIZES)))
    return chunk(random.choice(names.split()), random.choice(TEXTS) + small)


for _ in range(500):
    kind, colour, size = random.choice("PJMMM"), random.choice([0, 2, 3, 4, 6]), struct.pack(">II", 2, 2)
    head = {"P": size + bytes([8, colour, 0, 0, 0]), "J": size + bytes([8 + colour, 8, 8, 0, colour // 4 * 8, 0, 0, 0])}
    head["M"] = size + struct.pack(">5I", *random.choices([0, 1, 30], k=4), random.getrandbits(10))
    data = bytes([137 + "PMJ".index(kind)]) + f"{kind}NG\r\n\x1a\n".encode()
    data += chunk(kind.replace("P", "I") + "HDR", head[kind])
    data += b"".join(body(MNG if kind == "M" and random.random() < 0.8 else PNG) for _ in range(random.randint(1, 2)))
    data += chunk("MEND", b"") if kind == "M" else chunk("IDAT", zlib.compress(bytes(18))) + chunk("IEND", b"")
    flags = random.sample(["-v", "-v", "-v", "-vv", "-p", "-t", "-7", "-c", "-q", "-s"], random.randint(1, 2))
    print(json.dumps({"args": flags, "stdin": {"base64": base64.b64encode(data).decode()}}))
