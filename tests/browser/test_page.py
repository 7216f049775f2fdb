"""The HTML report, used as a reader would use it. Every test also demands a quiet console and no request."""

import collections
import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

from browser import BACKSPACE, BROWSERS, DOWN, END, ENTER, ESCAPE, HOME, RIGHT, TAB, UP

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


def chain(frames, cost):
    """One sample as perf script prints it. The outermost frame is given first."""
    return f"app 1 1.0: {cost} cycles:\n" + "".join(f"\t10 {name}+0x1 (/app)\n" for name in reversed(frames)) + "\n"


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.browser = BROWSERS[os.environ.get("CPROF_BROWSER", "chromium")]()
        cls.addClassCleanup(cls.browser.close)
        (cls.folder / "app.c").write_text("".join(f"statement {line};\n" for line in range(1, 70)))
        sources = [HERE / "program.c", CPROF.parent / "libcprof.a"]
        compiler = [os.environ.get("CC", "cc"), "-O1", "-gdwarf-4", "-pthread", f"-I{HERE.parent.parent / 'src'}"]
        subprocess.run([*compiler, *sources, "-o", cls.folder / "program"], check=True)
        for caller in ["first", "second"]:
            shutil.copy(HERE / "namesake.c", cls.folder / f"{caller}.c")
            subprocess.run([*compiler, "-O0", f"-DCALLER={caller}", "-c", f"{caller}.c"], cwd=cls.folder, check=True)
        main = "void first(void), second(void); int main(void) { first(); second(); }"
        link = [*compiler, "first.o", "second.o", "-xc", "-", "-o", "namesakes"]
        subprocess.run(link, input=main, text=True, cwd=cls.folder, check=True)

    def setUp(self):
        self.browser.resize(1440, 900)

    def show(self, command, *arguments, status=0):
        self.page = self.folder / f"{self._testMethodName}.html"
        line = [CPROF, command, "--format", "html", "-o", self.page, *arguments]
        ran = subprocess.run(line, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(ran.returncode, status, ran.stderr)
        self.browser.requests()
        self.browser.open(self.page.as_uri())
        return self.browser

    def report(self, *texts, options=(), status=0):
        for number, text in enumerate(texts):
            (self.folder / f"{number}.out").write_text(text)
        files = [f"{number}.out" for number in range(len(texts))]
        return self.show("diff" if len(texts) > 1 else "report", *files, *options, status=status)

    def tearDown(self):
        self.assertEqual(self.browser.console(), [])
        asked = {url.partition("#")[0] for url in self.browser.requests() if url.startswith(("http", "ws", "file"))}
        self.assertEqual(asked - {self.page.as_uri()}, set())

    def listed(self):
        return self.browser.texts("#rows .name .code")

    def chosen(self):
        return self.browser.text("#detail h2")

    def search(self, text):
        self.browser.evaluate("document.activeElement.blur()")
        self.browser.press("/" + BACKSPACE + text)

    def view(self):
        """All that a reader would notice of the page's state."""
        self.browser.settle()
        parts = ["#detail", "#head [aria-sort$=ending]", "#rows", "#boxes", "#matched", "[aria-pressed=true]"]
        controls = self.browser.evaluate("['event', 'search'].map(id => document.getElementById(id).value)")
        return [self.browser.text(part) for part in parts] + controls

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
        page.go(-1)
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
        self.assertEqual(page.text("#matched"), "30.0% by name")
        page.press(BACKSPACE * 3 + "app.c")
        self.assertEqual(page.text("#matched"), "100.0% by path")
        page.press("x" + ENTER + DOWN)
        self.assertEqual(page.text("#count"), "0 of 4 functions")

    def test_address_holds_the_view(self):
        page = self.report(profile(STACKS), profile({**STACKS, ("main", "draw"): (300, 70)}))
        views = [self.view()]
        steps = [("#rows .code", "copy"), ("#event option", "Dr"), (".box", "draw"), ("#head button", "Function"),
                 ("#layouts button", "Treemap"), ("#sides button", "Old"), (".box", "parse")]
        for step in [*(lambda step=step: page.click(*step) for step in steps), lambda: self.search("a|b &#")]:
            step()
            views.append(self.view())
            self.assertNotEqual(views[-1], views[-2])
            page.command("Refresh")
            self.assertEqual(self.view(), views[-1])
        address = page.evaluate("location.href")
        for earlier in reversed(views[:-1]):
            page.go(-1)
            self.assertEqual(self.view(), earlier)
        page.go(3)
        self.assertEqual(self.view(), views[3])
        page.open("about:blank")
        page.open(address)
        self.assertEqual(self.view(), views[-1])

    def test_address_outlasts_a_new_run(self):
        page = self.report(profile(STACKS))
        page.click(".box", "draw")
        address = page.evaluate("location.href")
        self.report(profile({("main", "fresh"): (5000, 0), **STACKS}))
        page.open(address)
        self.assertEqual((self.chosen(), page.texts(".box")), ("draw", ["all", "main", "draw", "copy"]))

    def test_address_that_means_nothing(self):
        page = self.report(profile(STACKS))
        first = self.view()
        page.open("about:blank")
        fragment = "function=gone~1&event=constructor&layout=__proto__&side=old&zoom=%&sort=x&order=size"
        page.open(f"{self.page.as_uri()}#{fragment}")
        self.assertEqual(self.view(), first)

    def test_held_key_reaches_the_address(self):
        page = self.report("events: Ir\nfl=a.c\n" + "".join(f"fn=f{i}\n1 {900 - i}\n" for i in range(600)))
        # WebDriver cannot make a key repeat.
        events = [["keydown", False], *[["keydown", True]] * 499, ["keyup", False]]
        send = "arguments[0].dispatchEvent(new KeyboardEvent(type, {key: 'ArrowDown', repeat, bubbles: true}))"
        page.evaluate(f"arguments[1].forEach(([type, repeat]) => {send})", page.find("#table"), events)
        page.command("Refresh")
        self.assertEqual(self.chosen(), "f500")
        self.assertTrue(page.in_sight("#rows .code", "f500"))
        page.go(-1)
        self.assertEqual(self.chosen(), "f0")

    def test_phone_has_each_cost_beside_its_name(self):
        large = {stack: (ir * 10**7, dr) for stack, (ir, dr) in STACKS.items()}
        self.browser.resize(390, 844)
        for texts, cost in [([profile(large)], "4,000,000,000"), ([profile(STACKS), profile(large)], "+3,999,999,600")]:
            page = self.report(*texts)
            page.evaluate("document.getElementById('listing').scrollIntoView()")
            self.assertTrue(page.in_sight("#rows .number", cost) and page.in_sight("#rows .code", "parse"))
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 390)
            page.click("#sort option", "By Inclusive")
            self.assertEqual(self.listed()[0], "main")
            self.assertTrue(page.in_sight("#head button", "Inclusive") and page.in_sight("#rows .code", "main"))
        page.resize(1600, 800)
        self.assertEqual(page.texts("#head button"), ["Old", "New", "Change", "%", "Inclusive", "Function"])

    def test_flame_search_counts_names(self):
        page = self.report(profile(STACKS, file="copy.c"))
        self.search("copy")
        self.assertEqual(page.text("#matched"), "30.0% by name")
        self.assertEqual(page.text("#count"), "4 of 4 functions, 3 by path")

    def test_search_finds_files_shown_names_and_expressions(self):
        long = "std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >::insert(int)"
        costs = [("mine.cpp", "run(int)", 9), ("vector.h", "run(int)", 8), ("vector.h", long, 7),
                 ("b.cpp", "operator||", 6), ("b.cpp", "rerun(char*)", 5)]
        header = "desc: I1 cache: 32768 B, 64 B, 8-way associative\ncmd: app\nevents: Ir\n"
        page = self.report(header + "".join("fl=%s\nfn=%s\n1 %d\n" % cost for cost in costs) + "summary: 35\n")
        shown = self.listed()[1]
        self.assertIn("…", shown)
        for search, found in [("mine.cpp", ["run(int)"]), (shown, [shown]), ("insert|operator", [shown, "operator||"]),
                              ("operator||", ["operator||"]), ("run(int)|(char*)", ["run(int)", "rerun(char*)"]),
                              ("^RUN|absent", ["run(int)"]), ("(absent", [])]:
            self.search(search)
            self.assertEqual(self.listed(), found, search)
            self.assertEqual(len(page.texts(".matched")), len(found), search)

    def test_namesakes_are_told_apart(self):
        page = self.show("call", "--stacks", "./namesakes")
        for caller, file in [("first", "first.c"), ("second", "second.c")]:
            page.click(".box", caller)
            page.click(".box", "helper")
            self.assertEqual(page.texts("h4")[0], file)
            self.assertEqual([line[-1] for line in page.cells(".callers tr")[1:]], [caller])
            page.command("Refresh")
            self.assertEqual(page.texts("h4")[0], file)
            page.click("#reset")

    def test_namesakes_of_one_caller(self):
        page = self.report((HERE / "namesakes.callgrind").read_text())
        for callee, file in [("left", "a.c"), ("right", "b.c")]:
            page.click(".box", callee)
            page.click(".box", "helper")
            self.assertEqual((page.text("h4"), page.texts(".box")[-2:]), (file, ["helper", callee]))
            page.click("#reset")
        page.click(".box", "both")
        page.click(".box", "helper")
        self.assertEqual(self.chosen(), "both")
        self.assertIn("do not say which", page.text("#readout"))

    def test_detail_follows_the_first_row_until_one_is_chosen(self):
        page = self.report(profile(STACKS))
        page.click("#event option", "Dr")
        self.assertEqual((self.chosen(), page.cells(".hottest")[0][0]), ("draw", "90"))
        page.click("#rows .code", "copy")
        page.click("#event option", "Ir")
        self.assertEqual((self.chosen(), page.cells(".hottest")[0][0]), ("copy", "300"))

    def test_search_leads_to_deep_and_thin_matches(self):
        deep = ["main", *(f"level{i}" for i in range(80))]
        stacks = [(deep + ["needle"], 50000), (["main", "other"], 49999), (deep[:40] + ["needle"], 1)]
        page = self.report("".join(chain(*stack) for stack in stacks))
        self.search("needle")
        page.settle()
        self.assertTrue(page.in_sight(".matched"))
        self.assertIn("level79", page.texts(".leads"))
        first, second = (1, "50,000", "level79"), (2, "1", "level38")
        for button, (place, cost, caller) in [("#next", first), ("#next", second), ("#previous", first)]:
            page.click(button)
            page.settle()
            self.assertEqual(page.text("#place"), f"{place} of 2 places")
            self.assertTrue(page.in_sight(".matched") and page.in_sight(".box", caller))
            self.assertTrue(page.text("#readout").startswith(f"{cost} cycles"))

    def test_very_deep_stack(self):
        page = self.report(chain(["main", *["descend"] * 100_000, "bottom"], 3) + chain(["main", "other"], 1))
        self.search("bottom")
        page.click("#next")
        page.command("Refresh")
        page.settle()
        self.assertEqual(page.text("#matched"), "75.0% by name")
        self.assertTrue(page.in_sight(".matched"))
        self.assertLess(len(page.texts(".box")), 100)

    def test_pruned_stacks_are_accounted_for(self):
        light = "".join(chain(["main", f"a{i}", f"b{j}"], 1) for i in range(400) for j in range(500))
        page = self.report(light + chain(["main", "heavy"], 50_000))
        # Of 200,402 frames, 120,000 stay: main, heavy, each a, and 119,598 of the b.
        self.assertIn("80,402 frames are drawn as (pruned); they hold 32.2%", page.text("#caveat"))
        self.assertEqual(page.text("#readout"), "250,000 cycles · 100.0%all")
        self.search("heavy")
        self.assertEqual(page.text("#matched"), "20.0% by name, outside what is pruned")

    def test_hottest_line_counts_calls(self):
        page = self.report(profile(STACKS))
        page.click("#rows .code", "main")
        self.assertEqual(page.cells(".hottest"), [["", "", "11", "statement 11;"]])
        self.assertEqual(page.cells(".call"), [["600", "60.0%", "", "↳ parse"], ["350", "35.0%", "", "↳ draw"]])

    def test_unmarked_recursion_hides_only_its_own_calls(self):
        call = "cfn=%s\ncalls=1 1\n%d %d\n"
        page = self.report("events: Ir\nfl=app.c\nfn=copy\n1 10\nfn=even\n10 50\n" + call % ("odd", 11, 90) +
                           call % ("copy", 12, 10) + "fn=odd\n20 40\n" + call % ("even", 21, 70))
        self.assertEqual((self.chosen(), page.cells(".call")), ("even", [["10", "10.0%", "", "↳ copy"]]))

    def test_going_to_the_hottest_line(self):
        lines = lambda hottest: "".join(f"{line} {hottest if line == 68 else 1}\n" for line in range(1, 70))
        for file in ["hot.h", "next.h"]:
            (self.folder / file).write_text("inlined;\n" * 69)
        body = f"fl=app.c\nfn=main\n{lines(1)}fi=hot.h\n{lines(9)}fi=next.h\n{lines(2)}"
        page = self.report(f"# callgrind format\nevents: Ir\n{body}")
        self.assertIn("hot.h:68", page.text("h3 button"))
        page.click("h3 button")
        self.assertEqual(page.cells(":focus"), [["9", "4.2%", "68", "inlined;"]])
        self.assertTrue(page.in_sight(":focus .gutter") and page.in_sight("h4", "hot.h"))

    def test_diff_sorts_by_growth(self):
        now = {**STACKS, ("main", "parse"): (10, 2), ("main", "draw"): (350, 90), ("main",): (100, 1)}
        now["main", "fresh"] = (5, 0)
        page = self.report(profile(STACKS), profile(now))
        by_size, by_growth = ["parse", "draw", "main", "fresh", "copy"], ["draw", "main", "fresh", "copy", "parse"]
        self.assertEqual(self.listed(), by_size)
        for order in [by_growth, by_growth[::-1], by_size]:
            page.click("#head button", "Change")
            self.assertEqual(self.listed(), order)
        page.click("#head button", "%")
        self.assertEqual(self.listed(), ["fresh", "main", "draw", "copy", "parse"])

    def test_grouping_is_stated(self):
        self.assertTrue(self.report(profile(STACKS)).in_sight("#grouping", "Grouped by function"))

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
        self.assertEqual(page.texts("#rows .bad")[0], "+1")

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
        page = self.report(chain(["main", "parse"], 30) + chain(["main", "draw"], 10))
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

    def build_inlining(self):
        source = HERE.parent / "view/programs/inlining.c"
        subprocess.run([os.environ.get("CC", "cc"), "-O2", "-gdwarf-4", source, "-o", self.folder / "inlining"], check=True)
        ran = subprocess.run([CPROF, "call", "--engine", "fast", "./inlining"], cwd=self.folder, capture_output=True)
        if ran.returncode == 2 and "CPROF_REQUIRE_ALL" not in os.environ:
            self.skipTest("the fast engine is missing")

    def test_inlined_functions_are_marked(self):
        self.build_inlining()
        page = self.show("call", "--stacks", "./inlining")
        self.search("^(main|outer|inner|leaf)$")
        self.assertEqual([cells[:-1] for cells in page.cells("#rows .name")][:3],
                         [["inlined", "inner"], ["inlined", "outer"], ["leaf"]])
        page.click("#next")
        self.assertEqual([name for name in page.texts(".box.inlined") if name], ["outer", "inner"])
        self.assertNotEqual(page.style(".box", "outer", "backgroundImage"), page.style(".box", "leaf", "backgroundImage"))
        page.click(".box", "outer")
        page.command("Refresh")
        self.assertEqual(page.cells("#detail h2"), [["inlined"]])
        self.assertEqual([(line[0], line[-1].strip()) for line in page.cells(".call")], [("200", "↳ inlinedinner"), ("16", "↳ leaf")])

    def test_line_has_the_cost_of_what_it_inlines(self):
        self.build_inlining()
        page = self.show("call", "./inlining")
        self.search("^main$")
        self.assertEqual((self.chosen(), page.texts("#rows .inlined")), ("main", []))
        # Each copy of outer has 31 instructions, inner's 100 and leaf's 8.
        self.assertEqual([(line[0], line[-1].strip()) for line in page.cells(".call")],
                         [("16", "↳ leaf"), ("139", "↳ inlinedouter"), ("139", "↳ inlinedouter")])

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

    def test_histogram_is_whole_and_in_figures(self):
        self.browser.resize(1280, 800)
        page = self.show("regions", "./program")
        self.assertTrue(page.in_sight(".histogram.small") and page.in_sight(".histogram.large"))
        for kind in [".small", ".large"]:
            edge = page.measure(f".histogram{kind}", "", "right")
            self.assertLessEqual(page.measure(f"{kind} i:last-child", "", "right"), edge + 1)
        lines = page.cells(".buckets tr")[1:]
        self.assertEqual((sum(int(line[0]) for line in lines), lines[-1][2]), (200, "100.00%"))
        self.assertEqual(len(lines), len(page.texts(".large i")))

    def wait_for(self, selector):
        for _ in range(600):
            if self.browser.texts(selector):
                return
            self.browser.settle()
        self.fail(f"no {selector} appeared")

    def test_data_is_ranked_and_leads_to_its_code(self):
        if not (CPROF.parent / "libexec/cprof/cprof-amd64-linux").exists():
            self.skipTest("it needs the fast engine")
        source = HERE.parent / "engine/programs/data.c"
        subprocess.run(["gcc", "-O1", "-gdwarf-4", "-pthread", source, "-o", "data"], cwd=self.folder, check=True)
        page = self.show("cache", "--by", "data", "--save", "data.prof", "./data")
        sparse = ["4,096", "6.3%", "4,096", "0", "16,384", "0", "262,144", "1", "globalsparse"]
        self.assertIn(sparse, page.cells("#ranked tr"))
        page.click("#ranked th button", "Dr")
        self.assertEqual(page.text("#touching h2"), "data.c:48 use_heap")
        page.click("#ranked td button", "dense")
        self.assertEqual(page.cells("#touching tr")[1:], [["4,096", "100.0%", "data.c:33 fill"]])
        page.open("about:blank")
        page.open(self.page.as_uri() + "#data=dense")
        page.click("#touching button", "fill")
        self.assertEqual(self.chosen(), "fill")
        self.search("reuse_address")
        self.assertEqual(len(page.texts("#ranked td button")), 2)

        page = self.show("cache", "--by", "data", "--baseline", "data.prof", "./data", "fork")
        self.assertIn(["+8,192", "12,288", "6.3%"], [row[:3] for row in page.cells("#ranked tr")])
        self.assertFalse(self.show("call", "./data").evaluate("!document.getElementById('memory').hidden"))

    def test_a_suite_leads_to_each_benchmarks_page(self):
        name = HOSTILE + " é #1"
        for side, count in [("old", 1), ("new", 2)]:
            keys = f"command = sh -c 'for i in $(seq {count}000); do :; done'\nlimit = Ir=+2%"
            (self.folder / "cprof.ini").write_text(f"[steady]\ncommand = true\n[{name}]\n{keys}\n")
            subprocess.run([CPROF, "suite", "--save", side], cwd=self.folder, capture_output=True, check=True)
        page = self.show("diff", "old", "new", status=1)
        self.assertEqual(page.texts("tbody a"), [name, "steady"])
        self.assertIn("EXCEEDED", page.text("tbody"))
        page.click("tbody a", name)
        self.wait_for("iframe")
        page.command("SwitchToFrame", id=0)
        self.wait_for("#rows .name")
        self.assertEqual(page.text("h1"), name)
        page.click("#rows .name .code", self.listed()[1])
        self.assertNotEqual(page.evaluate("location.hash"), "")
        page.command("SwitchToFrame", id=None)
        page.click("#back")
        self.wait_for("#search:not([hidden])")
        page.click("#search")
        page.press("stea")
        self.assertEqual(page.texts("tbody:not([hidden]) a"), ["steady"])


if __name__ == "__main__":
    unittest.main()
