"""Writes the fuzzers' first inputs. Usage: seeds.py MRC CORPUS, where MRC is the built program."""

import gzip
import json
import shlex
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PCAPS = Path(__file__).resolve().parents[3] / "pcaps"
ENHANCED_PACKET_BLOCK = 6
AGENT_CASES = ["responder.write", "requestor.psn-wrap", "requestor.denied-ev", "requestor.window-holds", "endpoint.*"]
RESULTS = [
    "run --dut mutant:ack-credit-zero --filter responder.write",
    "run --dut reference-switch --filter switch.trim-size",
    "run --filter *.psn-wrap --shard 1/2",
    f"check {shlex.quote(str(PCAPS / 'violations/icrc.pcapng'))}",
    "interop reference variant:rqmsn-from-zero --filter *imm*",
    "interop reference variant:a1-4791 --filter *imm* --shard 2/2",
    "health link-failure --shard 1/8",
]


def blocks_of(capture: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and the bytes of each block of a little-endian pcapng file."""
    start = 0
    while start < len(capture):
        kind, length = struct.unpack_from("<II", capture, start)
        yield kind, capture[start : start + length]
        start += length


def frames_of(capture: bytes) -> Iterator[bytes]:
    for kind, block in blocks_of(capture):
        if kind == ENHANCED_PACKET_BLOCK:
            yield block[28 : 28 + struct.unpack_from("<I", block, 20)[0]]


def as_pcap(frames: list[bytes]) -> bytes:
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    return header + b"".join(struct.pack("<IIII", 1, 0, len(frame), len(frame)) + frame for frame in frames)


def uet_frames() -> Iterator[bytes]:
    """Each PDS type with each next header, on IPv4 and without a CRC."""
    for pds_type in range(1, 15):
        for next_header in range(7):
            uet = struct.pack(">H", pds_type << 11 | next_header << 7) + bytes(62)
            ip = struct.pack(">BxH4xBB2xII", 0x45, 28 + len(uet), 64, 17, 0xC0000201, 0xC0000202)
            yield bytes(12) + b"\x08\x00" + ip + struct.pack(">HHH2x", 49152, 4793, 8 + len(uet)) + uet


def shortened(value: Any) -> Any:
    """Long lists keep their first entries and those that failed."""
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        failed = [item for item in value[2:] if isinstance(item, dict) and item.get("verdict") == "FAIL"]
        return [shortened(item) for item in value[:2] + failed[:2]]
    return value


def agent_sessions(mrc: str, scratch: Path) -> Iterator[bytes]:
    """What the tester and the reference say to each other over a private veth pair."""
    endpoint = f"{shlex.quote(mrc)} endpoint --interface d0 --address 2001:db8::2"
    (scratch / "rig.toml").write_text(
        f"schema = 'mrc-rig/1'\nagent.command = {json.dumps(['sh', '-c', f'tee requests | {endpoint} | tee replies'])}\n"
        "planes = [{interface = 't0'}]\n"
        "network = {tester_address = '2001:db8::1', device_address = '2001:db8::2', device_sid = 'fcbb:bbbb:2::'}\n"
    )
    cable = "ip link add t0 mtu 9000 type veth peer name d0 mtu 9000; ip link set t0 up; ip link set d0 up"
    for case in AGENT_CASES:
        script = f'PATH=$PATH:/usr/sbin; {cable}; "$0" run --rig rig.toml --filter "$1"'
        namespace = ["unshare", "--user", "--map-root-user", "--net"]
        subprocess.run([*namespace, "sh", "-ec", script, mrc, case], cwd=scratch, check=True, capture_output=True)
        requests = [line for line in (scratch / "requests").read_bytes().splitlines(True) if len(line) < 1500]
        for start in range(0, len(requests), 12):
            yield b"".join(requests[start : start + 24])
        for line in (scratch / "replies").read_bytes().splitlines():
            if len(line) < 1500:
                yield json.dumps(json.loads(line) | {"id": 1}).encode()


def seeds(mrc: str, scratch: Path) -> dict[str, list[bytes]]:
    subprocess.run([mrc, "compare", "uec-one", "--seeds", "1", "--out", scratch], check=True, capture_output=True)
    captures = [path.read_bytes() for path in [*sorted(PCAPS.glob("*/*.pcapng")), scratch / "uet.pcapng"]]
    frames = [frame for capture in captures for frame in frames_of(capture)]
    files = captures + [as_pcap(frames[:8]), as_pcap(frames[-8:]), gzip.compress(as_pcap(frames[:8]))]
    uet = list(uet_frames())
    zstd = subprocess.run(["zstd"], input=as_pcap(frames[:8]), check=True, capture_output=True).stdout
    results = [subprocess.run([mrc, *shlex.split(words), "--json"], capture_output=True).stdout for words in RESULTS]
    return {
        "parse": [*frames, *uet],
        "unwrap": frames,
        "reader": [*files, zstd],
        "check": [*files, *(as_pcap(uet[start : start + 3]) for start in range(0, len(uet), 3))],
        "agent": list(agent_sessions(mrc, scratch)),
        "report": [json.dumps(shortened(json.loads(result))).encode() for result in results],
        "endpoint": [bytes(64), bytes(range(256))],
    }


def main() -> None:
    mrc, corpus = (Path(word).resolve() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        for target, inputs in seeds(str(mrc), Path(scratch)).items():
            (corpus / target).mkdir(parents=True, exist_ok=True)
            for number, content in enumerate(dict.fromkeys(inputs)):
                (corpus / target / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    main()
