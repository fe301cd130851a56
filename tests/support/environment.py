"""Where the optional things that tests use are found."""

import os
import shutil
from pathlib import Path

PIR_MODELS = ["if_else", "mobilenet_qdq", "ppocr_det", "ppocrv4_rec", "slanet"]


def corpus_path():
    folder = os.environ.get("EXPLORER_CORPUS")
    return Path(folder).resolve() if folder else None


def cpu_flags():
    listing = Path("/proc/cpuinfo")
    return set(listing.read_text().split()) if listing.exists() else set()


def chromium_path():
    named = os.environ.get("EXPLORER_CHROMIUM")
    return _first_program(named, "chromium", "chromium-browser", "google-chrome")


def firefox_path():
    return _first_program(os.environ.get("EXPLORER_FIREFOX"), "firefox-esr", "firefox")


def _first_program(*names):
    return next(filter(None, (shutil.which(name) for name in names if name)), None)
