"""Fixtures and steps for the tests of the page, in real headless Chromium.

The server runs in this process and deals from a seed. The page's long timers wait until a test
fires them, so nothing here depends on the clock.
"""

import os
import shutil
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from garbage_env import Game, agents
from garbage_env.agents.seats import Player
from garbage_env.play import lobby, saves, server, session

CHROMIUM = (
    os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]
# The page's timers, by their milliseconds. A card is in flight for that long at the slow speed.
FLIGHT, PATIENCE, CHECK, SERVER_IS_BACK = 800, 900, 2000, 4000
HOLD_TIMERS = """(() => {
  if (location.protocol !== "http:") return;
  const held = new Map(), [set, clear] = [setTimeout, clearTimeout];
  const list = () => (document.documentElement.dataset.timers = [...held.values()].map(([ms]) => ms).join(" "));
  window.setTimeout = (call, ms) => {
    if (![800, 900, 2000, 4000].includes(ms)) return set(call, 0);
    const id = set(() => {});
    held.set(id, [ms, call]);
    list();
    return id;
  };
  window.clearTimeout = (id) => (held.delete(id) ? list() : clear(id));
  window.fire = (wanted) => {
    for (const [id, [, call]] of [...held].filter(([, [ms]]) => ms === wanted)) {
      clearTimeout(id);
      call();
    }
  };
  localStorage.speed ??= '"0"';
})()"""
# One call a move, where Playwright's own waits would take several frames.
NEXT_CARD = """() => new Promise((resolve) => {
  const look = () => {
    const card = [...document.querySelectorAll(".playable")].pop();
    if (!card && document.querySelector("#result").hidden) return;
    watcher.disconnect();
    if (!card) return resolve(null);
    const { left, top, width, height } = card.getBoundingClientRect();
    resolve({ action: Number(card.dataset.action), x: left + width / 2, y: top + height / 2 });
  };
  const watcher = new MutationObserver(look);
  watcher.observe(document.body, { attributes: true, subtree: true });
  look();
})"""
# Those of some elements that are not wholly on the screen, or that something else covers.
OUT_OF_VIEW = """(all) => all.filter((one) => {
  const { left, top, right, bottom } = one.getBoundingClientRect();
  const fits = left >= 0 && top >= 0 && right <= innerWidth + 0.5 && bottom <= innerHeight + 0.5;
  return !fits || !one.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
}).map((one) => one.id || one.ariaLabel || one.textContent)"""
SHORT_MATCH = {"size": 3, "single_round": True, "wilds_finish": "always"}
VIEWPORT = {"width": 1280, "height": 720}
# Width, height, and the size of text.
SCREENS = {
    "narrow phone": (320, 568, 16),
    "phone on its side": (667, 375, 16),
    "short laptop": (1366, 650, 16),
    "laptop with large text": (1366, 650, 32),
    "phone with large text": (360, 740, 24),
}

needs_chromium = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"),
    reason="browser tests skipped: no chromium on PATH or in $CHROMIUM",
)


class Site:
    """A server that a test can restart, at the same address."""

    def __init__(self, port):
        self.address, self.seed, self.folder = f"http://127.0.0.1:{port}/", 0, None

    def restart(self, **more_agents):
        offered = {name: Player(name, agents.make(name, seed=0)) for name in agents.NAMES}
        self.lobby = lobby.Lobby(offered | more_agents, {}, saves.Saves(self.folder))
        self._app = server.app(self.lobby)

    async def __call__(self, scope, receive, send):
        await self._app(scope, receive, send)

    def state(self, page):
        return self.lobby.state(page.evaluate("location.hash").strip("#").split("?")[0])

    def seat(self, page, seats=("human", "greedy"), names=None, **rules):
        """Show a new match, without the form."""
        request = {"seats": seats, "names": names or [None] * len(seats), "rules": rules}
        key = self.lobby.start(request)["id"]
        page.goto(f"{self.address}#{key}")
        expect(page.locator("#own .seat")).to_be_visible()
        return key


@pytest.fixture(scope="module")
def listening():
    with server.listen("127.0.0.1", 0) as listener:
        site = Site(listener.getsockname()[1])
        running = uvicorn.Server(uvicorn.Config(site, log_config=None, lifespan="off"))
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        yield site
        running.should_exit = True
        thread.join()


@pytest.fixture
def site(listening, monkeypatch, tmp_path):
    monkeypatch.setattr(session, "Game", lambda rules, _: Game(rules, listening.seed))
    listening.seed, listening.folder = 0, tmp_path / "matches"
    listening.restart()
    return listening


@pytest.fixture(scope="module")
def shared_page(listening):
    """One tab serves all the tests of a file, since a new one takes longer than most of them."""
    assert CHROMIUM, "CI must have Chromium"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        context = browser.new_context(reduced_motion="reduce", has_touch=True, viewport=VIEWPORT)
        context.add_init_script(HOLD_TIMERS)
        context.set_default_timeout(90_000)
        problems, ours = [], (listening.address, f"blob:{listening.address}")
        context.on("weberror", lambda failure: problems.append(failure.error))
        context.on("request", lambda sent: sent.url.startswith(ours) or problems.append(sent.url))
        page = context.new_page()
        yield page, context.new_cdp_session(page), problems


@pytest.fixture
def page(shared_page, site):
    """A blank tab. No script may fail in it or in another, and none may ask another host."""
    page, devtools, problems = shared_page
    problems.clear()
    yield page
    for other in page.context.pages[1:]:
        other.close()
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    page.set_viewport_size(VIEWPORT)
    devtools.send("Storage.clearDataForOrigin", {"origin": site.address, "storageTypes": "all"})
    assert not problems


def timer(page, milliseconds):
    return page.locator(f"html[data-timers~='{milliseconds}']")


def fire(page, milliseconds):
    expect(timer(page, milliseconds)).to_be_attached()
    page.evaluate("ms => fire(ms)", milliseconds)


def check(page):
    """Let the page make one of its regular checks with the server, to the end."""
    fire(page, CHECK)
    expect(timer(page, CHECK)).to_be_attached()


def button(page, name):
    """That of an open dialog, if the page has it too."""
    return page.get_by_role("button", name=name, exact=True).last


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    expect(tab.locator("#own .seat")).to_be_visible()
    return tab


def play(page, until=lambda: False, by=None):
    """Play the last card that glows, to the end of the match or `until`. `by` gets that card."""
    while (card := page.evaluate(NEXT_CARD)) is not None and not until():
        if by:
            by(**card)
        else:
            page.mouse.click(card["x"], card["y"])


def faces(page):
    return page.locator("#table .card").evaluate_all("all => all.map((one) => one.dataset.face)")


def table(page):
    return faces(page), [page.locator(one).inner_text() for one in ("#table", "#chances", "#log")]


def resize(page, screen):
    width, height, text = SCREENS[screen]
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("size => { document.documentElement.style.fontSize = `${size}px`; }", text)


def out_of_view(page, selector):
    shown = page.locator(selector).filter(visible=True)
    assert shown.count()
    return shown.evaluate_all(OUT_OF_VIEW)


def is_too_wide(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
