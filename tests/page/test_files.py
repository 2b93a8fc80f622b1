import httpx
from playwright.sync_api import expect

from tests.page.steps import PHONE, button

PAGE = b"<script>window.ran = 1</script>"


def test_a_file_is_uploaded_named_in_the_message_and_downloaded(visit, site):
    page, large = visit(), bytes(3_000_000)
    for content in (large, PAGE):
        button(page, "Files").click()
        with page.expect_file_chooser() as chooser:
            button(page, "Upload").click()
        chooser.value.set_files({"name": "报价 #1.html", "mimeType": "text/html", "buffer": content})
        expect(page.locator("#files")).to_be_hidden()
    expect(page.locator("#message")).to_have_value("“报价 #1.html” “报价 #1 (2).html” ")
    assert (site.home / "files" / "报价 #1.html").read_bytes() == large

    button(page, "Files").click()
    with page.expect_download() as download:
        button(page, "Download 报价 #1 (2).html").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("报价 #1 (2).html", PAGE)
    assert page.evaluate("window.ran") is None


def test_a_refused_upload_says_why_in_chinese_on_a_phone(visit):
    page = visit(locale="zh-CN", **PHONE)
    page.locator("#file-picker").set_input_files({"name": ".env", "mimeType": "text/plain", "buffer": b"x"})
    expect(page.locator("#file-status")).to_contain_text("是隐藏文件")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_files_are_behind_the_same_checks_and_never_rendered(api, site):
    assert api.put("/page/files/a.html", content=PAGE).json()["name"] == "a.html"
    headers = api.get("/page/files/a.html").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("application/octet-stream", "nosniff")
    assert headers["content-disposition"].startswith("attachment")
    for method, path in (("GET", "/page/files"), ("GET", "/page/files/a.html"), ("PUT", "/page/files/b.txt")):
        assert httpx.request(method, site.url + path).status_code == 401
        assert api.request(method, path, headers={"Origin": "https://example.net"}).status_code == 403
    (site.home / "outside.txt").write_text("private")
    assert api.get("/page/files/..%2Foutside.txt").status_code == 422
    assert api.put("/page/files/..%2Fnew.txt", content=b"x").status_code == 422
    assert api.get("/page/files/none.txt").status_code == 404
