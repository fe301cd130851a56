"""The system's Firefox, driven by Mozilla's Marionette. Playwright needs a build of its own."""

from contextlib import contextmanager

from tests.support.environment import firefox_path
from tests.support.lab import TIMEOUT_MS, free_port

# Marionette's profile already turns off updates, studies and reports. With no DNS and no proxy,
# whatever is left can reach no service.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.unified": False,
    # As a user has it: a page from file:// cannot read other files.
    "security.fileuri.strict_origin_policy": True,
}


@contextmanager
def running_firefox(folder):
    """Gives its one page. The profile and the log are kept in `folder`."""
    from marionette_driver.marionette import Marionette

    driver = Marionette(
        bin=firefox_path(),
        app="fxdesktop",
        headless=True,
        port=free_port(),
        prefs=_PREFERENCES,
        workspace=str(folder),
        gecko_log=str(folder / "firefox.log"),
    )
    try:
        driver.start_session()
        driver.timeout.script = TIMEOUT_MS / 1000
        driver.set_window_rect(width=1400, height=1100)
        yield FirefoxPage(driver)
    finally:
        driver.cleanup()


class FirefoxPage:
    """Has a few methods of Playwright's page, so that one test can drive either."""

    def __init__(self, driver):
        self.driver = driver

    def goto(self, url):
        self.driver.navigate(url)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return ({expression})", sandbox=None)

    def wait_for_function(self, expression):
        from marionette_driver import Wait

        Wait(self.driver, TIMEOUT_MS / 1000).until(
            lambda _: self.evaluate(f"Boolean({expression})"), message=expression
        )

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()
