"""Prints PNG, JNG and MNG files for pngcheck. Model-written from its manual and the formats' lists of chunks."""

import base64
import json
import random
import struct
import sys
import zlib

random.seed(sys.argv[1])
# Each chunk with its lengths. A `+` puts a keyword before that many bytes.
MNG = "LOOP:5,6,10,14,18 ENDL:1 DEFI:2,3,4,12,28 BASI:13,19,21,22 CLON:4,5,6,7,16 DHDR:4,12,20 PAST:41,71 DISC:0,4 "
MNG += "BACK:6,7,9,10 FRAM:0,1,6,10,14,31,35 MOVE:13 CLIP:21 SHOW:0,2,4,5 TERM:1,10 SAVE:0,1,6,18,22,34 SEEK:0,+0 "
MNG += "eXPI:3,8 fPRI:2 nEED:+0,+4 pHYg:0,9 PROM:3 IPNG:0 PPLT:4,5,6,7,9,11 IJNG:0 DROP:4,8 DBYK:5,9 ORDR:5,10 "
MNG += "MAGN:0,2,4,5,7,9,11,13,15,17,18 evNT:3,5,20 IHDR:13 JHDR:16 IEND:0 PLTE:0,6 IDAT:0,9 "
PNG = "PLTE:3,6 tRNS:1,2,6 bKGD:1,2,6 cHRM:32 eXIf:4 fRAc:1 gAMA:4 gIFg:4 gIFt:24 gIFx:11 hIST:2,4 iCCP:+1,+9 "
PNG += "iTXt:+4,+9 oFFs:9 pCAL:+11,+15 pHYs:9 sBIT:1,2,3,4 sCAL:4,6,9 sPLT:+7,+11 sRGB:1 sTER:1 tEXt:+4 zTXt:+9 tIME:7 "
PNG += "JDAT:2 JDAA:2 JSEP:0 IDAT:3 cmOD:1 cpIp:1 mkBF:1 mkBS:1 mkBT:1 mkTS:1 msOG:1 pcLb:1 prVW:1 spAL:1 ABCD:1 abcd:1"
BYTES = [b"\0\0\0\1", b"\0\0\0\0\0\1\1\2\3\4\5\6\10\20\377", b"\0\1\2\3\4\10", b"\0\1011.e-", b"\0IHDRab"]


def chunk(name: str, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name.encode() + data + struct.pack(">I", zlib.crc32(name.encode() + data))


for _ in range(500):
    kind, colour, size = random.choice("PPJMMMM"), random.choice([0, 2, 3, 4, 6]), struct.pack(">II", 2, 2)
    head = {"P": bytes([8, colour, 0, 0, 0]), "J": bytes([8 + colour, 8, 8, 0, colour // 4 * 8, 0, 0, 0])}
    head["M"] = struct.pack(">5I", *random.choices([0, 1, 30], k=4), random.getrandbits(10))
    data = bytes([137 + "PMJ".index(kind)]) + f"{kind}NG\r\n\x1a\n".encode()
    data += chunk(kind.replace("P", "I") + "HDR", size + head[kind])
    entries = random.choices((MNG * 3 * (kind == "M") + PNG).split(), k=2)
    for name, lengths in (entry.split(":") for entry in random.choice([entries[:1], entries[:1] * 2, entries])):
        length = random.choice([*lengths.split(",") * 5, "0", "3", "90"])
        data += chunk(name, b"Title\0" * ("+" in length) + bytes(random.choices(random.choice(BYTES), k=int(length))))
    data += chunk("MEND", b"") if kind == "M" else chunk("IDAT", zlib.compress(bytes(18))) + chunk("IEND", b"")
    flags = random.sample(["-v", "-v", "-v", "-v", "-vv", "-p", "-t", "-7", "-c", "-q", "-s"], random.randint(1, 2))
    print(json.dumps({"args": flags, "stdin": {"base64": base64.b64encode(data).decode()}}))
