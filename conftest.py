import pytest


def pytest_collectstart(collector):
    # A notebook's HTML holds drawings, whose layout depends on fonts. Its plain text is compared.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """One worker takes all the browser tests, so that JupyterLab is started once."""
    from xdist.scheduler import LoadFileScheduling

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            is_browser = nodeid.startswith("tests/browser/")
            return "tests/browser" if is_browser else super()._split_scope(nodeid)

    return Scheduling(config, log) if config.getvalue("dist") == "loadfile" else None
