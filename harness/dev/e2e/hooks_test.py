"""The example hooks for SONiC and Cumulus, against mock_switch.py."""
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent
PROFILE = "BUFFER_PROFILE|queue1_lossy_profile"


class OnMock(unittest.TestCase):
    def start(self, vendor, state):
        self.hooks = HERE.parents[2] / "vendors/switches" / vendor / "hooks"
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        mock = f"exec {sys.executable} -IS {HERE}/mock_switch.py"
        commands = {name: f'{mock} {name} "$@"' for name in ("sonic-db-cli", "config", "nv")}
        # ssh joins the words, and a shell on the switch splits them again.
        commands["ssh"] = '[ "$1 $2 $3 $4" = "-o BatchMode=yes -- me@mock" ] && shift 4 && exec sh -c "$*"'
        commands |= {"sudo": 'exec "$@"', "sleep": ":", "show": 'echo "SONiC Software Version: $*"'}
        for name, body in commands.items():
            (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.folder / name).chmod(0o755)
        self.save(state)

    def save(self, state):
        (self.folder / "switch.json").write_text(json.dumps(state))

    def state(self):
        return json.loads((self.folder / "switch.json").read_text())

    def hook(self, *words, code=0):
        done = subprocess.run([self.hooks, "me@mock", *words], cwd=self.folder, capture_output=True, text=True,
                              env={"PATH": f"{self.folder}:{os.environ['PATH']}"})
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stdout if code == 0 else done.stderr


class Sonic(OnMock):
    def setUp(self):
        self.before = {
            "PORT|Ethernet16": {"mtu": "9100"},
            "QUEUE|Ethernet16|0": {"scheduler": "scheduler.7"},
            "BUFFER_QUEUE|Ethernet16|1": {"profile": "queue1_lossy_profile"},
            PROFILE: {"pool": "egress_lossy_pool"},
        }
        self.start("sonic", {"CONFIG_DB": self.before, "ASIC_DB": {}, "fixed": {"size": "206", "queue_index": "9"}})

    def trims(self):
        return "DROP_AND_TRIM" in json.dumps(self.state()["ASIC_DB"])

    def test_a_run_trims_and_leaves_only_what_sonic_cannot_unset(self):
        self.hook("setup")
        self.assertTrue(self.trims())
        self.assertIn("Software Version", self.hook("version"))
        self.assertIn("Ethernet16", self.hook("counters"))
        self.hook("block", "Ethernet16")
        self.assertEqual(self.state()["CONFIG_DB"]["QUEUE|Ethernet16|1"], {"scheduler": "mrc_brake"})
        self.hook("release", "Ethernet16")
        self.assertEqual(self.state()["CONFIG_DB"]["QUEUE|Ethernet16|0"], {"scheduler": "scheduler.7"})
        self.hook("cleanup")
        self.assertFalse(self.trims())
        self.before[PROFILE]["packet_discard_action"] = "drop"
        self.before["SWITCH_TRIMMING|GLOBAL"] = {"size": "206", "dscp_value": "48", "queue_index": "9"}
        self.assertEqual(self.state()["CONFIG_DB"], self.before)

    def test_earlier_trimming_comes_back_even_after_a_run_that_was_killed(self):
        self.before["SWITCH_TRIMMING|GLOBAL"] = {"size": "206", "dscp_value": "5", "queue_index": "9"}
        self.before[PROFILE]["packet_discard_action"] = "drop"
        self.save(self.state() | {"CONFIG_DB": self.before})
        self.hook("setup")
        self.hook("block", "Ethernet16")
        self.hook("setup")
        self.hook("cleanup")
        self.assertEqual(self.state()["CONFIG_DB"], self.before)

    def test_a_buffer_profile_that_no_queue_has_is_refused(self):
        self.before["BUFFER_QUEUE|Ethernet16|1"]["profile"] = "another"
        self.save(self.state() | {"CONFIG_DB": self.before})
        self.assertIn("trimming_profile", self.hook("setup", code=1))
        self.hook("cleanup")
        self.assertEqual(self.state()["CONFIG_DB"], self.before)

    def test_a_queue_that_the_chip_refuses_is_named(self):
        self.save(self.state() | {"fixed": {"queue_index": "4"}})
        self.assertIn("QUEUE_INDEX 9", self.hook("setup", code=1))

    def test_a_port_is_a_plain_name_that_the_switch_has(self):
        self.assertIn("no port Ethernet17", self.hook("block", "Ethernet17", code=1))
        self.assertIn("usage", self.hook("block", "Ethernet16;false", code=2))
        self.assertIn("usage", self.hook("block", code=2))
        self.assertEqual(self.state()["CONFIG_DB"], self.before)


class Cumulus(OnMock):
    def setUp(self):
        self.before = {"applied": ["interface swp3 link mtu 9216"], "pending": None, "ports": ["swp3", "swp4"], "can_trim": True}
        self.start("cumulus", self.before)

    def test_a_run_leaves_the_switch_as_it_was_even_after_one_that_was_killed(self):
        self.hook("setup")
        self.hook("setup")
        self.assertIn("interface swp4 qos egress-shaper profile mrc-slow", self.state()["applied"])
        self.assertIn("state enabled", self.hook("counters"))
        self.hook("cleanup")
        self.assertEqual(self.state(), self.before)

    def expect_refusal(self, changes, reason):
        self.save(self.before | changes)
        self.assertIn(reason, self.hook("setup", code=1))
        self.hook("cleanup")
        self.assertEqual(self.state(), self.before | changes)

    def test_an_operators_settings_are_neither_applied_nor_unset(self):
        self.expect_refusal({"pending": ["system hostname other"]}, "pending")
        self.expect_refusal({"applied": ["qos roce mode lossless"]}, "already")

    def test_a_failed_apply_leaves_nothing_pending(self):
        self.expect_refusal({"ports": ["swp3"]}, "Invalid config")

    def test_trimming_that_is_not_operational_is_named(self):
        self.expect_refusal({"can_trim": False}, "not operational")


if __name__ == "__main__":
    unittest.main()
