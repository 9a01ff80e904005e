"""Time the browser's Python on the built book: python tests/site/benchmark_live.py [SITE]."""

import statistics
import sys
import tempfile
from pathlib import Path

from live_harness import PATIENCE, served
from playwright.sync_api import sync_playwright

from bmem.course.kit.pdf import FLAGS, find_browser

VISITS, EDITS = 3, 7
# Timed in the page, from the act until a new figure has had its frame.
TIME = """async ([part, act]) => {
    const results = document.querySelector(part).querySelector(".live-results"), old = results.firstChild;
    const drawn = new Promise(done => new MutationObserver(() => results.firstChild !== old && done())
        .observe(results, { childList: true }));
    const start = performance.now();
    const text = document.querySelector("textarea"), buttons = document.querySelectorAll(`${part} button`);
    if (act.text) Object.assign(text, { value: act.text }).dispatchEvent(new Event("input"));
    else [...buttons].find(each => each.textContent === act.press).click();
    await drawn;
    await new Promise(requestAnimationFrame);
    if (!results.querySelector("svg")) throw new Error(results.textContent);
    return (performance.now() - start) / 1000;
}"""
TOYS = {
    "gap": "gap(gap2={})",
    "gap, 128 modes": "gap(modes=128, gap2={})",
    "re-reveal": "rereveal(gap2={})",
    "corridor": "corridor(gap2={})",
}


def report(name, times):
    wall, cpu = map(statistics.median, zip(*times, strict=True))
    print(f"{name:<50}{wall:6.2f} s, and {cpu:5.2f} s of the page's CPU time", flush=True)


def measure(tab, address):
    system = tab.context.browser.new_browser_cdp_session()

    def cpu_times():
        processes = system.send("SystemInfo.getProcessInfo")["processInfo"]
        return {each["id"]: each["cpuTime"] for each in processes if each["type"] == "renderer"}

    def timed(part, act):
        before = cpu_times()
        wall = tab.evaluate(TIME, [part, act])
        return wall, sum(spent - before.get(process, 0) for process, spent in cpu_times().items())

    def visit(page, part, press):
        tab.goto("about:blank")
        tab.goto(f"{address}{page}.html")
        tab.locator(part).get_by_role("button", name=press).wait_for()
        return timed(part, {"press": press})

    playground = "book/playground", "#playground", "Certify"
    report("Click to first result, playground, first visit", [visit(*playground)])
    report("Click to first result, playground, cached", [visit(*playground) for _ in range(VISITS)])
    times = []
    for steps in range(3, 3 + EDITS):
        tab.get_by_text("Status: exact").wait_for()
        text = f"cue A 2, cue B 2, wait {steps}, decide A, wait 2, decide B"
        times.append(timed("#playground", {"text": text}))
    report("Edit to new staircase, playground", times)

    chapter = "notebooks/22-compatibility"
    tab.goto(f"{address}{chapter}.html")
    classes = tab.locator(".cell", has_text="compatibility_graph(").first.get_attribute("class").split()
    part = "." + next(name for name in classes if name.startswith("live-cell-"))
    report("Click to first result, chapter, cached", [visit(chapter, part, "Run") for _ in range(VISITS)])
    tab.locator(part).get_by_role("button", name="Edit").click()
    for name, call in TOYS.items():
        times = []
        for steps in range(1, 1 + EDITS):
            tab.locator(f"{part} .cm-content").press("ControlOrMeta+a")
            tab.keyboard.insert_text(f"bmem.certify(bmem.tasks.{call.format(steps)})")
            times.append(timed(part, {"press": "Run"}))
        report(f"Edit to new staircase, chapter, {name}", times)


if __name__ == "__main__":
    site = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[2] / "_build" / "html").resolve()
    # A profile on disk, since a private window caches nothing so large.
    with served(site) as address, sync_playwright() as playwright, tempfile.TemporaryDirectory() as profile:
        browser = playwright.chromium.launch_persistent_context(
            profile, executable_path=find_browser(), args=FLAGS
        )
        browser.set_default_timeout(PATIENCE)
        measure(browser.new_page(), address)
        browser.close()
