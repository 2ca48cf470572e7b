"""Every page of the built site: accessible, narrow enough, typeset, linked and searchable."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
PAGES = [f"book/{path.stem}.html" for path in sorted((ROOT / "book").glob("*.md"))]

UNFOLD = """() => {
    document.querySelectorAll("article details").forEach((fold) => (fold.open = true));
    document.querySelectorAll(".toggle-hidden > .admonition-title").forEach((bar) => bar.click());
}"""
NO_TRANSITIONS = "*, *::before, *::after { transition: none !important; }"


def serious_violations(page):
    page.add_script_tag(path=ROOT / "node_modules" / "axe-core" / "axe.min.js")
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    return [
        (violation["id"], [node["html"][:200] for node in violation["nodes"][:3]])
        for violation in found
        if violation["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 375)])
@pytest.mark.parametrize("name", [*PAGES, "search.html"])
def test_page(page, site, name, theme, width):
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{site}/{name}")
    page.add_style_tag(content=NO_TRANSITIONS)
    page.evaluate("window.MathJax?.startup.promise")
    expect(page.locator("html")).to_have_attribute("data-theme", theme)
    expect(page.locator(".gn-published:not(:has(.gn-panel))")).to_have_count(0)
    page.evaluate(UNFOLD)
    expect(page.locator(".math:not(:has(svg)), [data-mjx-error]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert serious_violations(page) == []


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_slide_fits_and_is_accessible_offline(page, site_folder, theme):
    page.emulate_media(color_scheme=theme, reduced_motion="reduce")
    page.goto((site_folder / "slides" / "index.html").as_uri())
    page.evaluate("MathJax.startup.promise")
    page.wait_for_function("Reveal.isReady()")
    expect(page.locator(".math:not(:has(svg)), [data-mjx-error]")).to_have_count(0)
    slide = page.locator("section.present")
    for index in range(page.evaluate("Reveal.getTotalSlides()")):
        page.evaluate(f"Reveal.slide({index}, 0, 99)")
        expect(slide.locator(".gn-published:not(:has(.gn-panel))")).to_have_count(0)
        title = slide.locator("h1, h2").inner_text()
        assert slide.evaluate("s => s.scrollHeight <= Reveal.getConfig().height"), title
        assert slide.evaluate("s => s.scrollWidth <= Reveal.getConfig().width"), title
        assert page.evaluate("Reveal.getSlideNotes()"), title
    page.add_style_tag(content=".slides > section { display: block !important; opacity: 1; }")
    assert serious_violations(page) == []


def test_a_slide_holds_its_answer_back_and_its_explorer_keeps_the_arrow_keys(page, site):
    page.goto(f"{site}/slides/index.html")
    page.wait_for_function("Reveal.isReady()")
    show = "s => Reveal.slide(Reveal.getIndices(document.querySelector(s).closest('section')).h)"
    page.evaluate(show, ".fragment")
    answer = page.locator("section.present .fragment").first
    expect(answer).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(answer).to_be_visible()
    page.evaluate(show, "[name=preset]")
    page.locator("section.present [name=num_groups]").press("ArrowRight")
    expect(page.locator("section.present .gn-readout")).to_contain_text("8 groups")


def test_every_internal_link_leads_somewhere(site_folder):
    paths = [site_folder / name for name in [*PAGES, "slides/index.html"]]
    soups = {path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in paths}
    ids = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in soups.items()}
    for path, soup in soups.items():
        for link in (urlsplit(tag["href"]) for tag in soup.select("a[href]")):
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve() if link.path else path
                assert target.exists(), (path.name, link)
                assert not link.fragment or link.fragment in ids[target], (path.name, link)


@pytest.mark.parametrize(
    ("words", "title"), [("Jacobian", "The backward pass"), ("Welford", "Floating point")]
)
def test_search_finds_things(page, site, words, title):
    page.goto(f"{site}/index.html")
    page.locator(".search-button-field").click()
    page.keyboard.type(words)
    page.keyboard.press("Enter")
    page.locator("#search-results a", has_text=title).first.click()
    expect(page.locator("article h1")).to_contain_text(title)


def test_the_front_door_names_an_icon_that_exists(site_folder):
    door = BeautifulSoup((site_folder / "index.html").read_text(encoding="utf-8"), "html.parser")
    assert (site_folder / door.find("link", rel="icon")["href"]).is_file()


def test_the_menu_opens_on_a_phone(page, site):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{site}/book/welcome.html")
    page.locator("button.primary-toggle:visible").click()
    page.locator(".bd-docs-nav a:visible", has_text="The forward pass").click()
    expect(page.locator("article h1")).to_contain_text("The forward pass")
