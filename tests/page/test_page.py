"""The HTML report in Chromium.

EQUIVFUZZ_PAGE names the page of a campaign with two pairs that have findings and one that could not run.
The other pages are that page with other data.
"""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

DATA = re.compile(r'(?<=<script id="data" type="application/json">).*?(?=</script>)', re.S)
HOSTILE = '</script><img src=x onerror="document.title=1"><b id="injected">&amp;'
CLOSED = ("fixed", "accepted", "ignored")


@pytest.fixture(scope="session")
def real():
    return Path(os.environ["EQUIVFUZZ_PAGE"]).resolve()


@pytest.fixture
def data(real):
    return json.loads(DATA.search(real.read_text("utf-8"))[0])


@pytest.fixture(scope="session")
def tab():
    """One for all tests, since a new tab takes longer than most of them."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        browser.close()


@pytest.fixture
def show(tab, real, tmp_path):
    """Opens the page with the given data. A script error or a request for anything else fails the test."""
    path, faults = tmp_path / "page.html", []

    def show(data, width=1200, **address):
        text = json.dumps(data).replace("<", "\\u003c")
        path.write_text(DATA.sub(lambda _: text, real.read_text("utf-8"), count=1), "utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri() + ("#" + urlencode(address) if address else ""))
        return tab

    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: request.url.startswith(path.as_uri()) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def that_ran(data):
    return [pair for pair in data["pairs"] if pair["cases"]]


def finding(data, number, pair=0, **fields):
    plain = {"id": f"{number:06x}", "pair": that_ran(data)[pair]["name"], "title": "stdout differs", "remarks": []}
    plain |= {"kind": "wrong output", "status": "still open", "needs": [], "covers": [], "variants": []}
    return data["findings"][0] | plain | fields


def diff(*rows):
    rows = [{"is": "changed", "original": original, "rebuilt": rebuilt} for original, rebuilt in rows]
    return [{"label": "stdout", "rows": rows, "hidden": 0}]


def ids(page, which=""):
    return page.locator(f".finding{which} > summary > code")


def focused(page):
    return page.locator(":focus")


def test_the_real_head_gives_the_date_the_worst_pair_and_the_pair_that_could_not_run(show, data):
    page = show(data)
    head = page.locator("#head").inner_text()
    (absent,) = [pair for pair in data["pairs"] if not pair["cases"]]
    assert data["whole"]["ended"][:10] in head
    assert f"Could not run: {absent['name']}: {absent['trouble'][0]}" in head
    assert head.count(absent["trouble"][0]) == 1
    lowest = min(pair["equivalence"] for pair in that_ran(data))
    assert any(f"Worst pair: {pair['name']}," in head for pair in that_ran(data) if pair["equivalence"] == lowest)
    pairs, findings = (page.locator(name).bounding_box() for name in ("#pairs", "#findings"))
    assert pairs["y"] + pairs["height"] <= findings["y"]
    boxes = "all => all.filter(one => /auto|scroll/.test(getComputedStyle(one).overflowY)).length"
    assert page.locator("main, main *").evaluate_all(boxes) == 0


def test_the_real_counts_agree(show, data):
    page = show(data)
    number = sum(one["status"] not in CLOSED for one in data["findings"])
    expect(page.locator("h1")).to_contain_text(f"{number} findings")
    expect(page.locator("#count")).to_have_text(re.compile(f"^{number} open"))
    column = page.locator("#pairs td:nth-child(3)").all_inner_texts()
    assert sum(int(cell) for cell in column if cell.isdigit()) == number


def test_the_head_leads_to_what_is_new_and_what_broke_and_closed_findings_count_apart(show, data):
    statuses = ["broke", "new", "new", "still open", "fixed", "accepted"]
    data["findings"] = [finding(data, at, status=status) for at, status in enumerate(statuses)]
    page = show(data)
    expect(page.locator("#head")).to_contain_text(re.compile("Broke: 1 finding.*000000.*New: 2 findings.*000001"))
    expect(page.locator("#count")).to_have_text("4 open, 1 fixed, 1 accepted")
    page.locator("#head").get_by_role("link", name="2 findings").click()
    expect(ids(page)).to_have_text(["000001", "000002"])
    expect(page.locator("#count")).to_have_text("2 of 4 open")


def test_the_pair_the_filters_and_the_open_finding_survive_a_reload_and_back(show, data):
    changes = [{}, {}, {"kind": "crash"}, {"status": "new"}, {"title": "other", "steps": []}, {"pair": 1}]
    data["findings"] = [finding(data, at, **change) for at, change in enumerate(changes)]
    page = show(data)
    pair = page.get_by_role("button", name=that_ran(data)[0]["name"], exact=True)
    pair.click()
    page.select_option("#kind", "wrong output")
    page.select_option("#status", "still open")
    page.locator("#search").press_sequentially("stdout")
    ids(page).nth(1).click()
    expect(page).to_have_url(re.compile("000001$"))
    page.reload()
    expect(ids(page)).to_have_text(["000000", "000001"])
    expect(ids(page, "[open]")).to_have_text(["000000", "000001"])
    expect(pair).to_have_attribute("aria-pressed", "true")
    for field, value in {"#search": "stdout", "#kind": "wrong output", "#status": "still open"}.items():
        expect(page.locator(field)).to_have_value(value)
    page.go_back()
    expect(ids(page, "[open]")).to_have_text(["000000"])
    for number in (3, 4, 5, 6):
        page.go_back()
        expect(ids(page)).to_have_count(number)
    expect(page.locator("#search")).to_have_value("")
    ids(page).first.click()
    expect(page).to_have_url(re.compile("finding=$"))
    page.reload()
    expect(ids(page, "[open]")).to_have_count(0)


def test_a_link_opens_the_finding_of_its_own_pair_far_down_the_list(show, data):
    data["findings"] = [finding(data, at, pair) for pair in (0, 1) for at in range(60)]
    key = f"{that_ran(data)[1]['name']}:00003b"
    page = show(data, finding=key)
    expect(page.locator(".finding[open] > summary")).to_contain_text(that_ran(data)[1]["name"])
    expect(ids(page, "[open]")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Link to this finding")).to_have_attribute("href", f"#finding={key}")


def test_white_space_and_changed_characters_can_be_read_without_colour(show, data):
    rows = [("w " * 150 + "1", "w " * 150 + "2"), ("", None), ("a\\tb", "a\\rb"), ("end··", "end"), ("a b", "a   b")]
    data["findings"] = [finding(data, 0, diffs=diff(*rows, ("1 same 😀", "2 same 😁")))]
    page = show(data)
    assert page.locator(".original mark").all_text_contents() == ["1", "\\t", "··", "1", "😀"]
    assert page.locator(".rebuilt mark").all_text_contents() == ["2", "\\r", "  ", "2", "😁"]
    expect(page.locator("mark").first).to_have_css("border-bottom-style", "solid")
    expect(page.locator("mark.spaces")).to_have_css("background-image", re.compile("radial"))
    added = "(line, where) => getComputedStyle(line, where).content"
    wrapped, blank = page.locator(".original").all()[:2]
    assert wrapped.bounding_box()["height"] > 2 * blank.bounding_box()["height"]
    assert wrapped.evaluate(added, "::before") == '"−"'
    expect(wrapped).to_have_css("border-top-style", "solid")
    assert blank.evaluate(added, "::after") == '"(blank line)"'
    expect(page.locator(".rebuilt")).to_have_count(5)


def test_a_red_chip_leads_to_its_findings_or_is_no_control(show, data):
    that_ran(data)[0]["features"] = [[name, "option", "differs"] for name in ("--key", "--lost")]
    uses = [{"needs": ["--key"]}, {"covers": ["--key"]}, {"needs": ["--keys"]}, {"needs": ["--lost"], "pair": 1}]
    data["findings"] = [finding(data, at, **use) for at, use in enumerate(uses)]
    page = show(data, pair=that_ran(data)[0]["name"], search="hides all")
    expect(page.locator("#features .differs")).to_have_count(2)
    expect(page.locator("#features :is(a, button)")).to_have_text(["✗ --key"])
    page.locator("#features a").click()
    expect(ids(page)).to_have_text(["000000", "000001"])
    expect(focused(page)).to_be_in_viewport()
    page.locator("#feature").click()
    expect(ids(page)).to_have_count(3)


def test_variants_are_folded_with_their_own_diffs_and_a_pasted_id_finds_them(show, data):
    variants = [{"id": id, "title": "also", "steps": ["$ v"], "diffs": diff(("a", id))} for id in ("aaa111", "bbb222")]
    data["findings"] = [finding(data, 0, variants=variants), finding(data, 0xABCDEF, status="fixed")]
    page = show(data)
    expect(page.locator(".variant:not([open])")).to_have_count(2)
    page.fill("#search", " \tABCDEF\u00a0 ")
    expect(ids(page, "[open]")).to_have_text(["abcdef"])
    page.fill("#search", "bbb222 ")
    expect(ids(page)).to_have_text(["000000"])
    expect(page.locator(".variant[open] .rebuilt")).to_have_text(["bbb222"])


def test_missing_options_are_one_compact_list_after_the_rest(show, data):
    missing = [finding(data, at, kind="missing option", title=f"lacks the option --o{at}") for at in range(12)]
    data["findings"] = [*missing, finding(data, 99)]
    page = show(data)
    expect(ids(page).first).to_have_text("000063")
    assert page.locator(".compact").bounding_box()["height"] < 12 * 15
    page.get_by_text("--o7").click()
    expect(page.locator(".compact .steps")).to_be_visible()


@pytest.mark.parametrize("clipboard", ["", "navigator.clipboard.writeText = () => Promise.reject(); 0"])
def test_a_bug_report_is_copied(show, data, clipboard):
    text = f"## Versions\n\n```\n  {len(clipboard)}\t<b> \n```"
    data["findings"] = [finding(data, 0, bugReport=text)]
    page = show(data)
    page.evaluate(clipboard or "0")
    page.get_by_role("button", name="Copy bug report").click()
    expect(focused(page)).to_have_text("Copied bug report")
    assert page.evaluate("navigator.clipboard.readText()") == text


def test_a_thousand_findings_are_quick_and_the_keyboard_keeps_its_place(show, data):
    data["findings"] = [finding(data, at) for at in range(1000)]
    page = show(data)
    # Counting elements holds on a busy machine, where a tight time limit would not.
    assert page.locator("main *").count() < 2000
    name = that_ran(data)[0]["name"]
    page.get_by_role("button", name=name, exact=True).press("Enter")
    expect(page.locator("#count")).to_contain_text(name)
    expect(focused(page)).to_have_text(name)
    for shown in (50, 200, 800):
        page.locator(".group > button").press("Enter")
        expect(focused(page).locator("code")).to_have_text(f"{shown:06x}")
    expect(ids(page)).to_have_count(1000)
    expect(page.locator(".finding > .body")).to_have_count(1)
    search = """box => {
        const start = performance.now();
        box.value = "0003e7";
        box.dispatchEvent(new Event("input"));
        document.body.offsetHeight;
        return performance.now() - start;
    }"""
    assert page.locator("#search").evaluate(search) < 1000
    expect(ids(page)).to_have_text(["0003e7"])


def with_text_everywhere(data, text):
    """All that a program, or a name that the user gave, can put into the data."""
    shown = {"id": text, "title": text, "steps": [text], "diffs": diff((text, "x" + text), (None, text))}
    shown["diffs"][0]["label"] = text
    fields = dict.fromkeys(["reason", "exits", "suspects", "reproduce", "bugReport"], text)
    fields |= dict.fromkeys(["needs", "covers", "remarks"], [text])
    that_ran(data)[0]["name"] = text
    kinds = ("wrong output", "missing option")
    data["findings"] = [finding(data, 0, **shown, **fields, variants=[shown], status="new", kind=one) for one in kinds]
    for part in [data["whole"], *data["pairs"]]:
        part |= dict.fromkeys(["news", "summary", "coverage", "notes", "trouble"], [text])
        part |= {"subject": text, "features": [[text, "option", "differs"]]}
    return data


def unfold(page):
    while page.locator("details:not([open])").evaluate_all("all => all.filter(one => one.open = true).length"):
        page.evaluate("new Promise(requestAnimationFrame)")


def test_text_from_programs_and_from_the_address_is_never_markup(show, data):
    address = dict.fromkeys(["pair", "search", "feature", "finding", "kind", "status"], HOSTILE)
    page = show(with_text_everywhere(data, HOSTILE), **address)
    unfold(page)
    expect(page.locator(".variant .original").first).to_have_text(HOSTILE)
    expect(page.locator("#findings")).to_contain_text(f"This report has no kind “{HOSTILE}”")
    expect(page.locator("#injected, img")).to_have_count(0)
    assert page.title() != "1"


@pytest.mark.parametrize("word", ["", "w" * 200], ids=["real", "long words"])
def test_nothing_scrolls_sideways_on_a_phone(show, data, word):
    data = with_text_everywhere(data, word) if word else data | {"findings": data["findings"][:10]}
    page = show(data, width=390, pair=that_ran(data)[0]["name"], feature=word)
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_report_without_pairs_or_the_optional_fields_shows(show, data):
    absent = dict.fromkeys(["pair", "covers", "variants", "bugReport"])
    data["findings"] = [finding(data, 0, status="") | absent]
    data |= {"whole": that_ran(data)[0] | {"ended": None, "trouble": None}, "pairs": []}
    page = show(data, finding="000000")
    expect(page.locator(".actions button")).to_have_text(["Copy reproducer"])
    expect(page.locator("main")).not_to_contain_text(re.compile("undefined|New:|Worst pair"))
