"""The site in Chromium, opened as files; and report.json against its published schema."""
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest
import urllib.parse

import jsonschema
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

ROOT = pathlib.Path(__file__).resolve().parents[3]
HOSTILE = "<img src=x onerror=\"document.title='owned'\"></td></table>'&amp;"
DSCPS = "dscp = {no_trim = 24, trimmable = 26, trimmable_retx = 27, trimmed = 49, control = 48}\n"
PHONE, DESK = 390, 1280

# Whatever reaches beyond the window or beyond its plot, and so could not be read without scrolling sideways.
CUT_OFF = """
document.querySelectorAll('details').forEach(folded => folded.open = true);
const width = document.documentElement.clientWidth;
return [...document.querySelectorAll('body *:not(svg *), svg text')].filter(element => {
  const box = element.getBoundingClientRect(), plot = element.ownerSVGElement?.getBoundingClientRect();
  return box.width > 0 && (box.right > (plot?.right ?? width) + 1 || box.left < (plot?.left ?? 0) - 1);
}).slice(0, 3).map(element => element.textContent.slice(0, 80));
"""


class InFolder(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    @classmethod
    def mrc(cls, *words, code):
        done = subprocess.run([os.environ["MRC"], *words], cwd=cls.folder, capture_output=True, text=True)
        assert done.returncode == code, (words, done.returncode, done.stderr)
        return done.stdout


class InBrowser(InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        options = webdriver.ChromeOptions()
        for flag in ("headless", "disable-gpu", "disable-quic", "disable-dev-shm-usage", "no-first-run",
                     "disable-background-networking", "disable-component-update", "disable-sync"):
            options.add_argument("--" + flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.add_experimental_option("prefs", {"download.default_directory": str(cls.folder / "downloads")})
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def open(self, page, width=DESK):
        self.resize(width)
        self.browser.get((self.folder / page).as_uri())

    def resize(self, width):
        self.browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride", {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)", selector)

    def follow(self, words):
        self.browser.find_element(By.PARTIAL_LINK_TEXT, words).click()

    def download(self):
        shutil.rmtree(self.folder / "downloads", ignore_errors=True)
        self.find("a.capture").click()
        return WebDriverWait(self.browser, 60).until(lambda _: list(self.folder.glob("downloads/*.pcapng")))[0]


class Matrix(InBrowser):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.pairs = json.loads(cls.mrc("interop", "--out", "matrix", "--json", code=1))["pairs"]

    def test_it_leads_to_a_failures_capture_and_back_to_its_pair_and_devices(self):
        self.assertEqual({pair["cause"] for pair in self.pairs}, {None, "open_point"})
        self.open("matrix/index.html")
        cells = self.browser.find_elements(By.CSS_SELECTOR, ".matrix td")
        self.assertEqual([cell.get_attribute("class") for cell in cells], [pair["verdict"] for pair in self.pairs])
        self.assertEqual(len(cells), 25)

        self.follow("open point A11: the first RQMSN")
        self.follow("evidence")
        marked = self.find(".rung.blamed.right .arrow").text
        self.assertIn("Write", marked)
        self.assertIn("open point A11", self.mrc(*self.find("code").text.split()[1:], code=1))
        self.assertIn(marked.split(" [")[0], self.mrc("decode", self.download(), code=0))
        self.follow("reference to variant:rqmsn-from-zero")
        self.assertIn("data moved in 16 of 19 scenarios", self.find("dl").text)
        self.follow("variant:rqmsn-from-zero (software")
        self.assertIn("no conformance run", self.find(".headline").text)
        self.assertIn("the first RQMSN is 0", self.find("body").text)

    def test_a_phone_shows_every_cell_with_its_responder(self):
        self.open("matrix/index.html", PHONE)
        self.assertEqual(self.browser.execute_script(CUT_OFF), [])
        labels = self.browser.execute_script(
            "return [...document.querySelectorAll('.matrix td')].map(td => getComputedStyle(td, '::before').content)")
        self.assertEqual(labels, [f'"to {pair["responder"]}"' for pair in self.pairs])

    def test_every_ladder_shows_its_cause_and_counts_what_it_skips(self):
        causes = {"A1": r"udp\.dport=(4791|4971)", "A11": r"rqmsn=[01]\b", "A7": r"^SACK .*bitmap="}
        seen = set()
        for page in self.folder.glob("matrix/mrc-pages/*-failure-*.html"):
            with self.subTest(page.name):
                source = page.read_text()
                point = re.search(r"open point (A\d+)", source)[1]
                seen.add(point)
                ladder = source.split('class="ladder"')[1].split("<details>")[0]
                marked = re.findall(r'blamed"><div class="arrow">(.*?)</div>', ladder)
                self.assertTrue(any(re.search(causes[point], frame) for frame in marked), marked)
                skipped = sum(map(int, re.findall(r"(\d+) frames? not shown", ladder)))
                self.assertEqual(skipped + ladder.count('class="arrow'), int(re.search(r"\((\d+) frames\)", source)[1]))
                if point == "A7":
                    lost = int(re.search(r"believes that PSN (\d+)", ladder)[1])
                    cack, bitmap, offset = re.search(r"cack_psn=(\d+).*bitmap=(\w+) at (\S+)", " ".join(marked)).groups()
                    bit = (lost - int(cack) - int(offset)) % 2 ** 24
                    self.assertEqual(int(bitmap, 16) >> (63 - bit if "reads it msb-first" in ladder else bit) & 1, 1)
        self.assertEqual(seen, set(causes))


class Site(InBrowser):
    @classmethod
    def profile(cls, file, name, more):
        (cls.folder / file).write_text(f"schema = 'mrc-profile/1'\nname = {json.dumps(name)}\n{DSCPS}{more}")

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.profile("odd.toml", HOSTILE, "model = 'mutant:ack-credit-zero'\n")
        cls.profile("waived.toml", "nic-w",
                    "model = 'mutant:ack-credit-zero'\n[[waivers]]\nrequirement = 'MRC-6.4-1'\nreason = 'Ticket 4711'\n")
        cls.profile("dead.toml", "nic-d", "")
        (cls.folder / "rig.toml").write_text("schema = 'mrc-rig/1'\n[agent]\ncommand = ['false']\nlockstep = true\n")
        for out, code, command in (
                ("odd", 1, "run --dut odd.toml --filter responder.write"),
                ("waived", 0, "run --dut waived.toml --filter responder.write"),
                ("warned", 0, "run --dut mutant:ce-as-bad-path --filter MRC-7.5.2.3-4"),
                ("dead", 2, "run --dut dead.toml --rig rig.toml --filter responder.write"),
                ("shard", 0, "run --dut variant:a1-4791 --filter responder.write* --shard 1/2"),
                ("nic", 0, "run --filter responder.write --filter MRC-6.2.2.2-1"),
                ("switch", 0, "run --filter switch.ecmp-*"),
                ("pairs", 1, "interop reference odd.toml --filter one-write --shard 2/2"),
                ("waived-pairs", 0, "interop variant:small-limits waived.toml --filter one-write"),
                ("one", 0, "interop reference --filter one-write"),
                ("health", 1, "health link-failure --node host0"),
                ("perf", 0, "perf --filter l*"),
                ("sim", 0, "sim uec-one"),
                ("sweep", 0, "compare uec-one --sweep topology.latency_us=1,2 --seeds 1")):
            cls.mrc(*command.split(), "--out", "in/" + out, code=code)
        cls.mrc("check", ROOT / "pcaps/violations/ack-credit.pcapng", "--out", "in/check", code=1)
        # No hardware is at hand, so a stored report is made to say what a NIC's would.
        stored = cls.folder / "in/nic/report.json"
        report = json.loads(stored.read_text())
        report.update(environment="live", profile="nic-h")
        report["device"].update(name="nic-h", kind="hardware", firmware="40.1")
        stored.write_text(json.dumps(report))
        cls.mrc("report", "in", "--out", "site", code=1)
        cls.mrc("report", "in", "--out", "public", "--anonymise", code=1)

    def row(self, requirement):
        """Its cells, by their columns' first words."""
        return self.browser.execute_script(
            "const row = document.getElementById(arguments[0]), heads = row.closest('table').tHead.rows[0].cells;"
            "return Object.fromEntries([...row.cells].map((td, i) => [heads[i].textContent.split(' ')[0], td.innerText]))",
            requirement)

    def test_a_requirement_is_looked_up_on_every_device_at_both_widths(self):
        for width in (DESK, PHONE):
            self.open("site/index.html", width)
            self.follow("MRC-6.4-1")
            target = self.find("tr:target")
            self.assertEqual(target.get_attribute("id"), "MRC-6.4-1")
            self.assertTrue(0 <= self.browser.execute_script("return arguments[0].getBoundingClientRect().top", target) < 450)
            row = self.row("MRC-6.4-1")
            self.assertIn("MUST", row["Requirement"])
            self.assertIn("FAIL in interop: nic-w", row["Statement"])
            self.assertRegex(row["nic-w"], r"FAIL\s+waived: Ticket 4711")
            self.assertEqual(row["<img"], "FAIL")
            self.assertEqual(row["2"], "no conformance run")
            target.find_element(By.CSS_SELECTOR, "td:nth-child(n+3) .FAIL").click()
            self.assertIn("Acknowledge", self.find(".rung.blamed").text)

    def test_each_kind_of_result_is_told_apart_and_explained(self):
        self.open("site/mrc-pages/requirements.html")
        self.assertEqual(self.row("MRC-7.5.2.3-4")["mutant:ce-as-bad-path"], "WARN")
        self.assertEqual(self.row("MRC-6.3.1-4")["nic-d"], "ERROR")
        self.assertIn("A PASS leaves out", self.row("MRC-6.2.2.2-1")["Statement"])
        heads = " ".join(self.browser.execute_script("return [...document.querySelectorAll('th')].map(th => th.textContent)"))
        self.assertIn("nic-h HARDWARE", heads)
        self.assertIn("variant:a1-4791 VIRTUALMISSING", heads)
        self.assertRegex(self.texts("tbody")[-1],
                         r"A1: the UDP port\s+The devices differ.*\s+.* 4971.*\s+.*\s+.* is 4791.*\s+variant:a1-4791")
        self.assertLessEqual({"ERROR", "MISSING", "WARN", "FORMAT", "waived", "SACK"}, set(self.texts("#terms + dl dt")))
        self.open("site/index.html")
        self.assertIn("MISSING: shard 1 of 2.", self.texts(".headline.MISSING"))
        self.assertIn("MISSING", self.texts(".matrix td"))
        self.assertRegex(self.find(".headline.ERROR").text, "no verdict on the device")
        self.browser.find_element(By.LINK_TEXT, "nic-h (hardware, firmware 40.1)").click()
        self.assertEqual(self.texts(".origin"), ["HARDWARE"])

    def test_the_matrix_tells_data_that_moved_from_frames_that_conformed(self):
        self.open("site/index.html")
        self.assertIn("FAIL, waived\ndata moved\ndid not conform: the responder breaks MRC-6.4-1 (waived)",
                      self.texts(".matrix td.moved"))
        self.assertIn("PASS\ndata moved\nframes conformed", self.texts(".matrix td.PASS"))
        self.assertIn("waived.toml\tMRC-6.4-1\tTicket 4711", self.texts("tr"))

    def test_the_index_starts_with_its_contents_ends_with_the_hosts_and_links_its_files(self):
        self.open("site/index.html")
        contents = self.texts("h1 + nav a")
        self.assertEqual(contents, self.texts("h2"))
        self.assertEqual(contents[:2] + contents[-2:],
                         ["Look up a requirement", "Devices", "Health of link-failure", "Terms on this page"])
        files = {link.rsplit("/")[-1] for link in self.browser.execute_script("return [...document.links].map(a => a.href)")}
        self.assertLessEqual({"report.json", "interop.json", "ticket.md", "health.prom", "perf.csv"}, files)

    def test_a_captures_finding_has_its_time_path_ladder_and_extract(self):
        for page in ("in/check/report.html", "site/mrc-pages/run-1-failure-1.html", "public/mrc-pages/run-1-failure-1.html"):
            self.open(page)
            self.assertRegex(self.find("body").text, r"Time\s+0.000000630 s after .*\s+Path\s+\S+ > \S+, UDP source port")
            self.assertIn("syndrome 0x00", self.find(".rung.blamed .arrow").text)
            self.assertRegex(self.texts(".rung")[-1], r"^\d+ frames not shown")
            self.assertIn("FAIL MRC-6.4-1", self.mrc("check", self.download(), code=1))

    def test_a_captures_report_leads_to_a_connections_plots_with_its_finding(self):
        self.open("in/check/report.html")
        self.follow(" qp 0x")
        self.assertIn("MRC-6.4-1", self.find("svg.plot").text)
        self.follow("The report on")
        self.assertIn("FAIL", self.find(".headline").text)

    def test_lines_that_coincide_all_show(self):
        self.open("in/sweep/compare.html")
        lines = self.browser.execute_script(
            "return [...document.querySelector('svg.wide').querySelectorAll('polyline')].map(line => "
            "[line.getAttribute('stroke'), parseFloat(line.getAttribute('stroke-width'))])")
        widths = list(dict(lines).values())
        self.assertEqual(len(widths), 4)
        self.assertEqual(widths, sorted(set(widths), reverse=True))

    def test_an_anonymised_site_keeps_the_verdicts_and_no_name(self):
        self.open("public/mrc-pages/requirements.html")
        verdicts = self.texts("td .verdict")
        self.assertRegex(self.find("body").text, r"waived: \(withheld\)")
        self.assertIn("Device A", self.find("body").text)
        self.open("site/mrc-pages/requirements.html")
        self.assertEqual(verdicts, self.texts("td .verdict"))
        for file in filter(pathlib.Path.is_file, self.folder.glob("public/**/*")):
            self.assertNotRegex(file.read_bytes(), rb"nic-[whd]|Ticket|onerror|mutant|2001:db8", file)

    def test_every_page_is_whole_at_both_widths_reads_plainly_and_keeps_text_as_text(self):
        hostile = 0
        for page in (*self.folder.glob("site/**/*.html"), self.folder / "public/index.html",
                     *self.folder.glob("in/check/**/*.html"), *self.folder.glob("in/waived/*.html"),
                     *self.folder.glob("in/sim/*.html")):
            with self.subTest(page.relative_to(self.folder)):
                self.open(page)
                for width in (DESK, PHONE, 360):
                    self.resize(width)
                    self.assertEqual(self.browser.execute_script(CUT_OFF), [], width)
                self.assertEqual(self.texts("script, img, link, iframe"), [])
                self.assertTrue("site" not in page.parts or self.texts(".origin"))
                for link in set(self.browser.execute_script("return [...document.links].map(a => a.href)")):
                    address = urllib.parse.urlparse(link)
                    content = pathlib.Path(urllib.parse.unquote(address.path)).read_bytes()
                    self.assertTrue(not address.fragment or f'id="{address.fragment}"'.encode() in content, link)
                text = self.texts("body")[0]
                self.assertNotRegex(text, r"\de[+]\d|(?<![\w.,=-])1 (device|frame|path|host|run|flow|byte|probe|plane)s\b")
                hostile += HOSTILE in text
        self.assertGreaterEqual(hostile, 5)


class Schema(InFolder):
    def test_every_kind_of_report_fits_and_has_no_key_that_it_lacks(self):
        schema = json.loads((ROOT / "docs/report.schema.json").read_text())
        validator = jsonschema.Draft202012Validator(schema)
        validator.check_schema(schema)
        self.mrc("run", "--shard", "1/9", "--out", "shard", code=0)
        reports = [json.loads(self.mrc(*words, "--json", code=code)) for code, words in (
            (1, ["run", "--dut", "mutant:ack-credit-zero"]),
            (0, ["run", "--filter", "switch.ecmp-*"]),
            (1, ["check", ROOT / "pcaps/violations/icrc.pcapng"]),
            (2, ["report", "shard"]))]
        reports[-1] = reports[-1]["runs"][0]["result"]
        for report in reports:
            validator.validate(report)
            self.assertLessEqual(set(report), set(schema["properties"]))
            for kind in ("case", "requirement"):
                for entry in report[kind + "s"]:
                    self.assertLessEqual(set(entry), set(schema["$defs"][kind]["properties"]))
                    for finding in entry["findings"]:
                        self.assertLessEqual(set(finding), set(schema["$defs"]["finding"]["properties"]))
        reports[0]["requirements"][0]["verdict"] = "OK"
        self.assertFalse(validator.is_valid(reports[0]))


if __name__ == "__main__":
    unittest.main()
