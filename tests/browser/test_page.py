"""The HTML report, used as a reader would use it. Every test also demands a quiet console and no request."""

import collections
import os
import pathlib
import subprocess
import tempfile
import unittest

from browser import BACKSPACE, DOWN, END, ENTER, ESCAPE, HOME, RIGHT, TAB, UP, Browser

HERE = pathlib.Path(__file__).resolve().parent
CPROF = pathlib.Path(os.environ["CPROF"])
HOSTILE = "</script><img src=x onerror=alert(1)><!--@@data@@&amp;"

# Each stack's self costs, as Ir and Dr. A function's line is its place in FUNCTIONS, times ten.
FUNCTIONS = ["main", "parse", "draw", "copy", "fresh", HOSTILE]
STACKS = {
    ("main",): (50, 1),
    ("main", "parse"): (400, 2),
    ("main", "parse", "copy"): (200, 3),
    ("main", "draw"): (250, 90),
    ("main", "draw", "copy"): (100, 4),
}


def profile(stacks, callers=256, file="app.c"):
    """Callgrind's format, with as many callers in each name as --separate-callers would put there."""
    inclusive = collections.defaultdict(lambda: (0, 0))
    for stack, costs in stacks.items():
        for depth in range(1, len(stack) + 1):
            inclusive[stack[:depth]] = tuple(map(sum, zip(inclusive[stack[:depth]], costs)))
    context = lambda stack: "'".join(stack[::-1][: callers + 1])
    line = lambda stack: 10 * (FUNCTIONS.index(stack[-1]) + 1)
    text = f"# callgrind format\ncreator: callgrind-3.19.0\ncmd: app secret\nevents: Ir Dr\nob=app\nfl={file}\n"
    for stack, (ir, dr) in stacks.items():
        text += f"fn={context(stack)}\n{line(stack)} {ir} {dr}\n"
        for callee in (other for other in stacks if other[:-1] == stack):
            text += f"cfn={context(callee)}\ncalls=2 1\n{line(stack) + 1} %d %d\n" % inclusive[callee]
    return text + "totals: %d %d\n" % tuple(map(sum, zip(*stacks.values())))


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        (cls.folder / "app.c").write_text("".join(f"statement {line};\n" for line in range(1, 70)))
        sources = [HERE / "program.c", CPROF.parent / "libcprof.a"]
        compiler = [os.environ.get("CC", "cc"), "-O1", "-gdwarf-4", "-pthread", f"-I{HERE.parent.parent / 'src'}"]
        subprocess.run([*compiler, *sources, "-o", cls.folder / "program"], check=True)

    def show(self, command, *arguments, status=0):
        self.page = self.folder / f"{self._testMethodName}.html"
        line = [CPROF, command, "--format", "html", "-o", self.page, *arguments]
        ran = subprocess.run(line, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(ran.returncode, status, ran.stderr)
        self.browser.requests()
        self.browser.open(self.page)
        return self.browser

    def report(self, *texts, options=(), status=0):
        for number, text in enumerate(texts):
            (self.folder / f"{number}.out").write_text(text)
        files = [f"{number}.out" for number in range(len(texts))]
        return self.show("diff" if len(texts) > 1 else "report", *files, *options, status=status)

    def tearDown(self):
        self.assertEqual(self.browser.console(), [])
        self.assertEqual({url for url in self.browser.requests() if url.startswith(("http", "ws", "file"))},
                         {self.page.as_uri()})

    def listed(self):
        return self.browser.texts("#rows .name .code")

    def chosen(self):
        return self.browser.text("#detail h2")

    def assert_part(self, label, part):
        whole = self.browser.measure(".box", "all", "width")
        self.assertAlmostEqual(self.browser.measure(".box", label, "width"), part * whole, delta=2)

    def test_table_sorts(self):
        page = self.report(profile(STACKS))
        self.assertEqual(self.listed(), ["parse", "copy", "draw", "main"])
        self.assertEqual(page.cells("#rows .row")[0][:5], ["400", "40.0%", "600", "60.0%", "2"])
        page.click("#head button", "Inclusive")
        self.assertEqual(self.listed(), ["main", "parse", "draw", "copy"])
        page.click("#head button", "Function")
        self.assertEqual(self.listed(), ["copy", "draw", "main", "parse"])
        page.click("#head button", "Function")
        self.assertEqual(self.listed(), ["parse", "main", "draw", "copy"])

    def test_function_shows_calls_and_source(self):
        page = self.report(profile(STACKS))
        page.click("#rows .code", "copy")
        self.assertEqual(page.cells(".callers tr")[1:], [["200", "20.0%", "2", "parse"], ["100", "10.0%", "2", "draw"]])
        page.click(".callers button", "draw")
        self.assertEqual(page.cells(".callees tr")[1:], [["100", "10.0%", "2", "copy"]])
        self.assertEqual(page.cells(".hottest"), [["250", "25.0%", "30", "statement 30;"]])
        self.assertEqual(page.cells(".call"), [["100", "10.0%", "", "↳ copy"]])
        self.assertNotEqual(page.style(".hottest", "", "backgroundColor"), page.style(".line", "", "backgroundColor"))
        page.call("/back")
        self.assertEqual(self.chosen(), "copy")

    def test_event_switches(self):
        page = self.report(profile(STACKS), options=["--metric", "ratio=Dr/Ir"])
        page.click("#event option", "Dr")
        self.assertEqual(self.listed()[0], "draw")
        self.assert_part("draw", 0.94)
        page.click("#event option", "ratio")
        self.assertEqual(page.cells("#rows .row")[0][0], "0.36")
        self.assertIn("Sized by Ir", page.text("#caveat"))

    def test_flames_zoom(self):
        page = self.report(profile(STACKS))
        self.assertEqual(page.text("#caveat"), "")
        self.assert_part("parse", 0.6)
        page.click(".box", "draw")
        self.assertEqual(page.texts(".box"), ["all", "main", "draw", "copy"])
        self.assert_part("copy", 100 / 350)
        self.assertEqual(self.chosen(), "draw")
        page.click("#reset")
        self.assert_part("draw", 0.35)

    def test_search(self):
        page = self.report(profile(STACKS))
        page.press("/COP")
        self.assertEqual(self.listed(), ["copy"])
        self.assertEqual(page.texts(".matched"), ["copy", "copy"])
        self.assertEqual(page.text("#matched"), "30.0% matches")
        page.press(BACKSPACE * 3 + "app.c")
        self.assertEqual(page.text("#matched"), "100.0% matches")
        page.press("x" + ENTER + DOWN)
        self.assertEqual(page.text("#count"), "0 of 4 functions")

    def test_keyboard(self):
        page = self.report(profile(STACKS))
        page.press("/" + TAB * 4 + DOWN * 2 + RIGHT)
        self.assertEqual(page.text("#readout"), "350 Ir · 35.0%draw")
        page.press(ENTER)
        self.assert_part("draw", 1)
        page.press(ESCAPE)
        self.assert_part("draw", 0.35)
        for keys, name in [(TAB + END, "main"), (UP, "draw"), (HOME + DOWN, "copy")]:
            page.press(keys)
            self.assertEqual(self.chosen(), name)
        page.press(TAB + ENTER)
        self.assertEqual(self.listed()[0], "main")

    def test_treemap_without_stacks(self):
        page = self.report(profile(STACKS, callers=0))
        self.assertEqual(page.texts("#layouts button"), ["Treemap"])
        self.assertEqual(page.texts(".group"), ["all", "app", "app.c"])
        area = lambda label: page.measure(".box", label, "width") * page.measure(".box", label, "height")
        self.assertAlmostEqual(area("parse") / area("draw"), 400 / 250, delta=0.02)
        page.click(".box", "draw")
        self.assertEqual(self.chosen(), "draw")
        page.press(UP + ENTER)
        self.assertEqual(page.texts(".group"), ["app.c"])

    def test_cut_stacks_are_told(self):
        self.assertIn("at most 1 caller,", self.report(profile(STACKS, callers=1)).text("#caveat"))

    def test_view_options(self):
        page = self.report(profile(STACKS), options=["-n", "2", "--sort", "Dr", "--ignore", "copy"])
        self.assertEqual(self.listed(), ["draw", "parse"])
        self.assertEqual(page.text("#rest"), "(all others) 8 Dr")
        self.assert_part("(all others)", 0.08)
        self.assertEqual(page.cells(".callers tr")[1][-1], "main")

    def test_diff(self):
        now = {**STACKS, ("main", "parse"): (900, 2), ("main", "fresh"): (70, 0)}
        del now["main", "draw"], now["main", "draw", "copy"]
        page = self.report(profile(STACKS), profile(now), options=["--limit", "Ir=+5%"], status=1)
        self.assertEqual(page.cells("#rows .row")[0][:4], ["400", "900", "+500", "+125.0%"])
        self.assertEqual(page.texts(".badge"), ["vanished", "new"])
        self.assertIn(["Ir=+5%", "1,000", "1,220", "+220", "+22.00%", "EXCEEDED"], page.cells("#summary tr"))
        page.click("#sides button", "Old")
        for label, grew in [("parse", True), ("draw", False)]:
            red, green, _ = map(int, page.style(".box", label, "backgroundColor")[4:-1].split(","))
            self.assertEqual(red > green, grew)
        page.click(".box", "draw")
        self.assertEqual(page.cells(".callers tr")[1], ["", "-350", "0", "main"])

    def test_counts_are_exact(self):
        big = {("main",): (2**53, 0), ("main", "parse"): (2**53 + 1, 0)}
        page = self.report(profile(big))
        self.assertEqual([row[0] for row in page.cells("#rows .row")], ["9,007,199,254,740,993", f"{2**53:,}"])
        self.assertIn(f"{2**54 + 1:,} Ir", page.text("#readout"))
        page = self.report(profile(big), profile({**big, ("main",): (2**53 + 1, 0)}))
        self.assertEqual(page.cells("#rows .row")[0][2], "+1")

    def test_hostile_text(self):
        file = "<img src=x onerror=alert(2)>.c"
        (self.folder / file).write_text(f"{HOSTILE}\n" * 70)
        text = profile({("main",): (1, 1), ("main", HOSTILE): (9, 9)}, file=file)
        page = self.report(text, options=["--name", HOSTILE])
        for selector in ["h1", "title", "#detail .code", "#readout", ".hottest"]:
            page.click(".box.chosen")
            self.assertIn(HOSTILE, page.text(selector))
        self.assertEqual(page.text("h4"), file)
        self.assertEqual(page.texts("img"), [])
        self.assertEqual(len(page.texts("script")), 2)

    def test_policy_forbids_requests(self):
        page = self.report(profile(STACKS))
        self.assertEqual(page.evaluate("fetch('data:,text').then(() => 'fetched', () => 'refused')"), "refused")
        self.assertIn("default-src 'none'", "".join(page.console()))

    def test_themes(self):
        brightness = lambda: int(self.browser.style("body", "", "backgroundColor")[4:].split(",")[0])
        self.addCleanup(self.browser.prefer, "light")
        self.browser.prefer("dark")
        page = self.report(profile(STACKS))
        self.assertLess(brightness(), 50)
        page.click("#theme")
        self.assertGreater(brightness(), 200)

    def test_costs_of_zero_and_below(self):
        page = self.report("events: Time Memory Idle\nfl=a\nfn=grow\n1 5 30 0\nfn=shrink\n2 5 -10 0\n")
        page.click("#event option", "Memory")
        self.assertEqual([row[0] for row in page.cells("#rows .row")], ["30", "-10"])
        page.click("#event option", "Idle")
        self.assertEqual(page.texts(".box"), ["all"])
        self.assertEqual(self.report(profile(STACKS), options=["--focus", "absent"]).text("#count"), "0 functions")

    def test_perf_chains(self):
        sample = "app 1 1.0: %d cycles:\n\t10 %s+0x1 (/app)\n\t20 main+0x1 (/app)\n\n"
        page = self.report(sample % (30, "parse") + sample % (10, "draw"))
        self.assert_part("parse", 0.75)
        page.click(".box", "main")
        self.assertEqual(page.cells(".callees tr")[1:], [["30", "75.0%", "parse"], ["10", "25.0%", "draw"]])

    def test_many_functions(self):
        body = "".join(f"fl=file{i % 500}.c\nfn=work{i}'main\n1 {i + 1}\n" for i in range(100_000))
        page = self.report(f"creator: callgrind-3.19.0\nevents: Ir\n{body}totals: {100_000 * 100_001 // 2}\n")
        page.click("#layouts button", "Treemap")
        self.assertEqual(page.text("#count"), "100,000 functions")
        self.assertLess(page.evaluate("document.querySelectorAll('*').length"), 5000)
        page.click("#rows .code", "work99998")
        page.press(END)
        self.assertEqual(self.listed()[-1], "work0")
        page.press("/work5432")
        page.click("#head button", "Function")
        self.assertEqual(self.listed(), ["work5432"] + [f"work5432{digit}" for digit in range(10)])

    def test_live_call(self):
        page = self.show("call", "--stacks", "./program")
        self.assertEqual(self.chosen(), "spin")
        self.assertEqual(page.cells(".callers tr")[1][2:], ["400", "main"])
        self.assertIn("</script><img src=x onerror=alert(1)>", page.text(".source"))
        page.click(".box", "spin")
        self.assertEqual(page.texts(".box")[-2:], ["main", "spin"])

    def test_live_cache(self):
        page = self.show("cache", "--runs", "2", "./program")
        for caption in ["Memory accesses", "L1 misses", "Over 2 runs"]:
            self.assertIn(caption, page.text("#summary"))
        page.click("#event option", "Dw")
        self.assertEqual(page.cells("#rows .row")[0][0], f"{200 * 100 + 50 * sum(range(200)):,}")

    def test_failed_run_is_marked(self):
        page = self.show("call", "./program", "a", "b", status=3)
        self.assertIn("FAILED", page.text("#summary .bad"))

    def test_live_regions(self):
        page = self.show("regions", "./program")
        self.assertCountEqual(self.listed(), ["<b>long</b>", "short"])
        page.click("#rows .code", "short")
        self.assertEqual(self.chosen(), "short")
        bars = page.evaluate("[...document.querySelectorAll('.large i')].map(bar => bar.title)")
        self.assertEqual(sum(int(title.split()[-2]) for title in bars), 200)


if __name__ == "__main__":
    unittest.main()
