"""The HTML report in Chromium: mobile layout, no external requests, printing, and escaping of user text."""

import html
import json
import os
import re
import shutil
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ketlearn as kl

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

MARKUP = "</title></li><img src=/leak><script>fetch('/leak')</script> &amp; " + "x" * 80

# Embeds the report in a 360 px iframe, and writes layout measurements to the page as JSON.
MOBILE_PAGE = """<link rel="icon" href="data:,">
<iframe src="report.html" style="width: 360px; height: 4000px; border: 0" onload="
  const page = contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const outside = ([inner, outer]) => inner.left < outer.left - 1 || inner.right > outer.right + 1;
  const boxes = text => [text, text.ownerSVGElement].map(element => element.getBoundingClientRect());
  document.querySelector('pre').textContent = JSON.stringify({
    overflow: [page.documentElement, ...all('.scroll')].filter(box => box.scrollWidth > box.clientWidth)
      .length,
    clipped: all('svg text').map(boxes).filter(outside).length,
    injected: all('img, script, iframe, a').length,
    loaded: contentWindow.performance.getEntriesByType('resource').length,
    dots: all('.dot').length,
    texts: all('title, h1, li').map(element => element.textContent),
  })"></iframe><pre></pre>"""


@pytest.fixture(scope="module")
def report_server(tmp_path_factory):
    """Serve a report on loopback. Yield its directory, its URL, and the list of requested paths."""
    directory, requested_paths = tmp_path_factory.mktemp("site"), []
    x = np.random.default_rng(0).normal(size=60)
    table = pd.DataFrame({"x": x, MARKUP + "column": ["a", "b"] * 30, MARKUP: np.where(x > 0, "<b>", "<B>")})
    kl.compare(table, MARKUP, budget=1, report=directory / "report.html")
    (directory / "phone.html").write_text(MOBILE_PAGE)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requested_paths.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield directory, f"http://127.0.0.1:{server.server_port}", requested_paths
        server.shutdown()


def run_chromium(directory, *arguments):
    disabled_features = "gpu quic background-networking component-update sync".split()
    flags = ["--headless", "--no-first-run", f"--user-data-dir={directory / 'profile'}"]
    flags += [f"--disable-{feature}" for feature in disabled_features]
    # Chromium's sandbox does not start as root.
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    process = subprocess.run(
        [CHROMIUM, *flags, *arguments], capture_output=True, text=True, timeout=120, check=True
    )
    return process.stdout


def test_mobile_layout_fits_makes_no_requests_and_escapes_markup(report_server):
    directory, address, requested_paths = report_server
    document = run_chromium(directory, "--dump-dom", f"{address}/phone.html")
    actual = json.loads(html.unescape(re.search("<pre>(.*)</pre>", document, re.DOTALL)[1]))
    title, heading, *messages = actual.pop("texts")
    assert actual == {"overflow": 0, "clipped": 0, "injected": 0, "loaded": 0, "dots": 11 + 10 + 3 * 6}
    assert requested_paths == ["/phone.html", "/report.html"]
    assert MARKUP in title
    assert MARKUP in heading
    assert any(MARKUP + "column" in message for message in messages)
    assert any('"<B>", "<b>"' in message for message in messages)


def test_report_renders_family_colors_and_prints_on_at_most_four_pages(report_server):
    directory = report_server[0]
    page = (directory / "report.html").as_uri()
    run_chromium(directory, f"--screenshot={directory / 'shot.png'}", "--window-size=900,1200", page)
    with Image.open(directory / "shot.png") as screenshot:
        colors = {color: count for count, color in screenshot.convert("RGB").getcolors(1 << 24)}
    assert min(colors[0x00, 0x60, 0xA8], colors[0xB4, 0x53, 0x09]) > 100
    run_chromium(directory, f"--print-to-pdf={directory / 'report.pdf'}", page)
    assert 1 <= len(re.findall(rb"/Type /Page\b", (directory / "report.pdf").read_bytes())) <= 4
