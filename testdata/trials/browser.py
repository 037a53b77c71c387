"""The client of the trials' sessions. It keeps cookies, fills in forms, and ends the session at the first unexpected response."""
import atexit
import os
import re
import struct
import sys
import zlib
from html.parser import HTMLParser
from time import sleep
from urllib.parse import urljoin

import requests

ORIGIN = "http://127.0.0.1:" + os.environ["PORT"]
TRANSCRIPT = os.environ.get("TRANSCRIPT")  # a folder that gets a file for each response
sent = 0
atexit.register(lambda: print(f"sent {sent} requests"))


class Browser:
    def __init__(self, headers=(), auth=None):
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.auth = auth
        self.session.headers.update(headers)
        self.headers, self.cookies = self.session.headers, self.session.cookies
        self.page = None  # the last HTML page, whose forms submit fills in

    def send(self, status, method, url, has=(), lacks=(), **options):
        """Sends one request. The body must hold each text of has, and none of lacks."""
        global sent
        url = urljoin(ORIGIN, url)
        if not url.startswith(ORIGIN + "/"):
            sys.exit(f"{url} is not the app's")
        response = self.session.request(method, url, allow_redirects=False, timeout=120, **options)
        sent += 1
        print(response.status_code, method, url.removeprefix(ORIGIN), flush=True)
        if TRANSCRIPT:
            transcribe(response)
        faults = [f"want status {status}"] if response.status_code != status else []
        faults += [f"want {text!r}" for text in listed(has) if text.encode() not in response.content]
        faults += [f"do not want {text!r}" for text in listed(lacks) if text.encode() in response.content]
        if faults:
            sys.exit(f"{response.text[:3000]}\n{method} {url}: {', '.join(faults)}")
        self.last = response
        if "html" in response.headers.get("Content-Type", "") and not response.is_redirect:
            self.page = response
        return response

    def get(self, url, status=200, **options):
        return self.send(status, "GET", url, **options)

    def post(self, url, status=200, **options):
        return self.send(status, "POST", url, **options)

    def follow(self, status=200, **options):
        return self.get(urljoin(self.last.url, self.last.headers["Location"]), status, **options)

    def submit(self, name, fields=(), status=302, **options):
        """Posts the page's form with this id or action: its own values, such as a CSRF token, and then fields."""
        for attributes, values in Forms(self.page.text).found:
            if name in (attributes.get("id"), attributes.get("action")) and attributes.get("method", "").lower() == "post":
                url = urljoin(self.page.url, attributes.get("action") or "")
                data = [pair for pair in values if pair[0] not in fields] + list(dict(fields).items())
                return self.post(url, status, data=data, headers={"Referer": self.page.url}, **options)
        sys.exit(f"{self.page.url} has no form {name}")

    def find(self, pattern):
        """Returns the first group of a match in the last response."""
        match = re.search(pattern, self.last.text)
        return match[1] if match else sys.exit(f"{self.last.url} has no match for {pattern}")


class Forms(HTMLParser):
    """Each form of a page, with the values that a browser would send."""

    def __init__(self, html):
        super().__init__()
        self.found, self.values, self.select, self.textarea = [], [], None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag == "form":
            self.values = []
            self.found.append((attributes, self.values))
        elif tag == "select":
            self.select = name
        elif tag == "option" and self.select and "selected" in attributes:
            self.values.append((self.select, attributes.get("value") or ""))
        elif not name or "disabled" in attributes or kind in ("submit", "button", "file"):
            pass
        elif tag == "textarea":
            self.textarea = [name, ""]
            self.values.append(self.textarea)
        elif tag == "input" and kind not in ("checkbox", "radio"):
            self.values.append((name, attributes.get("value") or ""))
        elif tag == "input" and "checked" in attributes:
            self.values.append((name, attributes.get("value", "on")))

    def handle_data(self, data):
        if self.textarea:
            self.textarea[1] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.textarea = None
        if tag == "form":
            self.values = []


def transcribe(response):
    head = [f"{response.request.method} {response.request.path_url} {response.status_code}"]
    head += [f"{name}: {value}" for name, value in sorted(response.raw.headers.items(), key=lambda header: header[0])]
    with open(f"{TRANSCRIPT}/{sent:03}", "wb") as file:
        file.write("\n".join(head).encode() + b"\n\n" + response.content)


def pause(seconds):
    """Waits as a person would. A transcribed session is sent hundreds of times, so it does not."""
    if not TRANSCRIPT:
        sleep(seconds)


def listed(texts):
    return [texts] if isinstance(texts, str) else texts


def picture(size=200):
    """Returns a square PNG image."""
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))
    rows = b"".join(b"\0" + bytes((x + y) % 256 for x in range(size)) for y in range(size))
    header = struct.pack(">IIBBBBB", size, size, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")
