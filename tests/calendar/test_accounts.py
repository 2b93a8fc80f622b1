"""Several accounts at once."""

from tests.calendar.samples import calendar, review, starts
from tests.servers.caldav import PASSWORD, Account


async def test_an_added_account_is_read(add_account, radicale_url):
    work = Account(radicale_url)
    work.put("a", calendar(review()))
    add_account(name="work", caldav_url=work.url, caldav_user=work.user, caldav_password=PASSWORD)
    assert await starts() == ["03-05T14:00"]
