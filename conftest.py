def pytest_collectstart(collector):
    # A notebook's HTML holds drawings, whose layout depends on fonts. Its plain text is compared.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
