"""The commands of a SONiC or Cumulus switch, for hooks_test.py. The first argument names the command.

The state is in switch.json. The rules are those of sonic-utilities, sonic-swss and the NVUE manual that the hooks meet.
"""
import fnmatch
import json
import pathlib
import sys

FILE = pathlib.Path("switch.json")
CHIP = "ASIC_STATE:SAI_OBJECT_TYPE_SWITCH:oid:0x21"
ACTION = "SAI_BUFFER_PROFILE_PACKET_ADMISSION_FAIL_ACTION_DROP"


def sonic_db_cli(state, database, verb, key, *words):
    table = state[database]
    if verb == "KEYS":
        print("\n".join(fnmatch.filter(table, key)))
    elif verb == "HGET":
        print(table.get(key, {}).get(words[0], ""))
    elif verb == "HSET":
        table.setdefault(key, {}).update(zip(words[::2], words[1::2]))
    elif verb == "HDEL":
        del table[key][words[0]]
        if not table[key]:
            del table[key]
    elif verb == "DEL":
        schedulers = [f"SCHEDULER|{entry.get('scheduler')}" for entry in table.values()]
        if key in schedulers:
            sys.exit("a scheduler that is in use stays on the chip")
        table.pop(key, None)
    else:
        sys.exit(f"unknown verb {verb}")


def config(state, command, *words):
    if command == "switch-trimming" and words[0] == "global":
        names = {"--size": ("size", "SIZE"), "--dscp": ("dscp_value", "DSCP_VALUE"), "--queue": ("queue_index", "QUEUE_INDEX")}
        for option, value in zip(words[1::2], words[2::2]):
            field, attribute = names[option]
            state["CONFIG_DB"].setdefault("SWITCH_TRIMMING|GLOBAL", {})[field] = value
            # The command succeeds, whatever the chip makes of it.
            if state["fixed"].get(field, value) == value:
                state["ASIC_DB"].setdefault(CHIP, {})[f"SAI_SWITCH_ATTR_PACKET_TRIM_{attribute}"] = value
    elif command == "mmu" and words[::2] == ("-p", "-t"):
        trims = {"on": True, "off": False}[words[3]]
        profile = state["CONFIG_DB"].setdefault(f"BUFFER_PROFILE|{words[1]}", {})
        profile["packet_discard_action"] = "trim" if trims else "drop"
        if "pool" in profile:
            state["ASIC_DB"][f"ASIC_STATE:SAI_OBJECT_TYPE_BUFFER_PROFILE:{words[1]}"] = {
                "SAI_BUFFER_PROFILE_ATTR_PACKET_ADMISSION_FAIL_ACTION": ACTION + ("_AND_TRIM" if trims else "")}
    else:
        sys.exit(f"config {command} is refused")


def nv(state, verb, *words):
    line = " ".join(words)
    pending = state["applied"] if state["pending"] is None else state["pending"]
    if verb in ("set", "unset"):
        paths = [f"interface {port} {' '.join(words[2:])}" for port in words[1].split(",")] if words[0] == "interface" else [line]
        state["pending"] = pending + paths if verb == "set" else [old for old in pending if not old.startswith(tuple(paths))]
    elif (verb, line) == ("config", "apply --assume-yes"):
        if any(old.startswith("interface") and old.split()[1] not in state["ports"] for old in pending):
            sys.exit("Invalid config")
        state["applied"], state["pending"] = pending, None
    elif (verb, line) == ("config", "detach"):
        state["pending"] = None
    elif (verb, line) == ("config", "diff"):
        print("\n".join(set(pending) ^ set(state["applied"])))
    elif (verb, line) == ("config", "show -o commands"):
        print("\n".join(f"nv set {old}" for old in state["applied"]))
    elif (verb, line) == ("show", "system forwarding packet-trim"):
        is_set = "qos roce mode lossy-multi-tc" in state["applied"]
        print("state", "enabled" if is_set and state["can_trim"] else "disabled", "enabled" if is_set else "")
    else:
        sys.exit(f"nv {verb} {line} is refused")


def main(command, *words):
    sys.stdin.read()  # As a prompt would.
    state = json.loads(FILE.read_text())
    {"sonic-db-cli": sonic_db_cli, "config": config, "nv": nv}[command](state, *words)
    FILE.write_text(json.dumps(state))


if __name__ == "__main__":
    main(*sys.argv[1:])
