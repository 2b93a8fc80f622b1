import httpx
import pytest
from playwright.sync_api import expect

from staffroom.connect.model import QUESTION
from tests.mail.accounts import ImapAccount
from tests.mail.samples import mail
from tests.page.steps import PHONE, ask, button
from tests.server.office import files_holding, serving
from tests.servers.deepseek import KEY, deepseek_server, handoff, shipped_prompts, text_of
from tests.servers.graph import graph_server
from tests.servers.imap import PASSWORD, USER, imap_server
from tests.servers.sign_in import CLIENT, sign_in_server


@pytest.fixture(scope="module")
def fresh(browser, tmp_path_factory):
    """`staffroom serve` with no key, no account and no `.env`. Only the vendors' addresses are ours."""
    folder, work = tmp_path_factory.mktemp("fresh"), "me@work.example"
    with (
        deepseek_server(shipped_prompts() | {"trial": QUESTION}) as model,
        imap_server(tmp_path_factory.mktemp("pymap") / "log") as port,
        sign_in_server(folder, work) as vendors,
        graph_server(work) as graph,
        serving(
            folder, vendors.settings | {"DEEPSEEK_API_BASE": model.url, "STAFFROOM_GRAPH_URL": graph.url}
        ) as server,
    ):
        server.model, server.imap_port, server.vendors, server.folder = model, port, vendors, folder
        yield server


def test_a_new_user_gets_an_answer_about_their_own_mail(visit, fresh):
    ImapAccount(fresh.imap_port, None).put(mail("The boiler", "The plumber comes on Friday."))
    find = handoff("assistant", "mail", member="email_agent", look_up={"query": "boiler"})
    fresh.model.script(trial=["OK"], supervisor=[find], email_agent=["On Friday."])
    page = visit(server=fresh.url, token="")
    screen, keys = page.locator("#settings"), page.keyboard
    expect(page.get_by_label("API key")).to_be_focused()
    keys.type("sk-wrong-key"), keys.press("Enter")
    expect(screen.get_by_role("alert")).to_contain_text("refused the key")
    page.get_by_label("API key").fill(KEY)
    page.get_by_label("API key").press("Enter")
    expect(screen).to_contain_text("deepseek:deepseek-flash answers")

    button(page, "Mail with a password").click()
    keys.type("me@qq.com")
    expect(screen).to_contain_text("authorisation code")
    page.get_by_label("Mail address").fill(USER)
    keys.press("Tab"), keys.type(PASSWORD)
    page.get_by_label("IMAP server").fill(f"imap://127.0.0.1:{fresh.imap_port}")
    keys.press("Enter")
    expect(screen).to_contain_text("1 in the inbox")
    button(page, f"Connect again: {USER}").click()
    expect(page.get_by_label("IMAP server")).to_have_value(f"imap://127.0.0.1:{fresh.imap_port}")
    expect(page.get_by_label("Password")).to_have_value("")
    keys.press("Escape")
    ask(page, "When is the boiler mended?")
    expect(page.locator("#messages")).to_contain_text("On Friday.")
    assert "The plumber comes on Friday." in text_of(fresh.model.asked("email_agent")[0])
    assert files_holding(fresh.folder, KEY) == files_holding(fresh.folder, PASSWORD) == []

    page.locator("#open-settings").click()
    button(page, f"Remove: {USER}").click()
    assert httpx.delete(f"{fresh.url}/page/settings/saved/{USER}").is_success
    button(page, "Yes, remove it").click()
    expect(screen).to_contain_text("already been removed")
    expect(screen).not_to_contain_text(USER)


def test_on_a_phone_in_chinese_an_account_is_signed_in_and_removed_and_a_fact_forgotten(visit, fresh):
    memory = ["staffroom", "memory"]
    fresh.client.store.put_item(memory, "home_city", {"value": "<img src=x> 杭州"})
    page = visit(server=fresh.url, token="", locale="zh-CN", **PHONE)
    screen = page.locator("#settings")
    page.locator("#open-settings").dispatch_event("click")
    button(page, "Microsoft").click()
    page.get_by_label("客户端 ID").fill(CLIENT)
    button(page, "登录").click()
    link = page.get_by_role("link", name="前往 Microsoft 继续").get_attribute("href")
    fresh.vendors.consent(link)
    expect(page.get_by_text("已登录 me@work.example")).to_be_in_viewport()
    assert screen.evaluate("screen => screen.scrollWidth <= screen.clientWidth")
    button(page, "移除: me@work.example").click()
    button(page, "确认移除").click()
    expect(screen).to_contain_text("已移除 me@work.example")
    expect(screen.locator(".fact")).to_contain_text("<img src=x> 杭州")
    button(page, "忘记: home_city").click()
    expect(screen.locator(".fact")).to_have_count(0)
    assert fresh.client.store.search_items(memory)["items"] == []
