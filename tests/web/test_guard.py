import pytest

from memex.config.web import Web
from memex.errors import SettingsError
from memex.web.access import Access, load_token


@pytest.fixture
def cookie_client(site):
    with site.client() as client:
        client.get(site.link)
        yield client


def test_every_route_needs_the_token(site):
    routes = site.api.get("/openapi.json").json()["paths"]
    calls = [(method, path) for path, methods in routes.items() for method in methods]
    calls += [("get", path) for path in ("/", "/views", "/activity", "/openapi.json", "/static/x")]
    assert len(calls) > 30
    with site.client(headers={"Authorization": "Bearer wröng".encode()}) as stranger:
        assert {stranger.request(*call).status_code for call in calls} == {401}
        assert stranger.get("/?token=wröng").status_code == 401
        assert stranger.get(f"/api/status?token={site.token}").status_code == 401


def test_the_link_trades_the_token_for_a_cookie(site):
    with site.client() as client:
        answer = client.get(f"/activity?rows=3&token={site.token}")
        assert (answer.status_code, answer.headers["location"]) == (303, "/activity?rows=3")
        cookie = answer.headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and site.token not in cookie
        assert client.get("/api/status").status_code == 200


def test_the_link_never_leads_to_another_host(site):
    answer = site.api.get(f"{site.url}//elsewhere.invalid/?token={site.token}")
    assert answer.headers["location"] == "/elsewhere.invalid/"


def test_behind_a_tls_proxy_the_cookie_is_secure(site):
    with site.client(headers={"X-Forwarded-Proto": "https"}) as client:
        assert "Secure" in client.get(site.link).headers["set-cookie"]


@pytest.mark.parametrize(
    "host", ["elsewhere.invalid", "localhost.elsewhere.invalid", "192.0.2.1", "[", ""]
)
def test_another_host_is_refused(site, host):
    assert site.api.get("/api/status", headers={"Host": host}).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {},
    ],
)
def test_a_cookie_makes_no_change_from_another_site(site, cookie_client, headers):
    answer = cookie_client.post("/api/notes", json={"text": "forged"}, headers=headers)
    assert answer.status_code == 403
    assert site.found("forged") == []


def test_another_site_may_link_here_but_embed_nothing(cookie_client):
    def status(destination):
        headers = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": destination}
        return cookie_client.get("/", headers=headers).status_code

    assert [status(each) for each in ("document", "iframe", "image")] == [200, 403, 403]


@pytest.mark.parametrize("path", ["/", "/api/status", "/nowhere", "/documents/zz"])
def test_every_answer_has_a_strict_policy(site, path):
    headers = site.api.get(path).headers
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "*" not in policy
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["cache-control"] == "no-store"


def test_other_names_and_addresses_are_a_setting():
    named = Access("t" * 20, Web(names=("Papers.example", "https://other.example:8443")))
    hosts = ("papers.example:443", "other.example", "[::1]:80", "localhost", "192.0.2.1")
    assert [named.is_own_host(host) for host in hosts] == [True, True, True, True, False]
    public = Access("t" * 20, Web(host="0.0.0.0"))
    assert public.is_own_host("192.0.2.1:8765") and not public.is_own_host("papers.example")


def test_the_token_is_private_and_lasts(tmp_path):
    path = tmp_path / "token"
    token = load_token(path)
    assert len(token) > 40 and path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    assert load_token(path) == token and path.stat().st_mode & 0o777 == 0o600
    path.write_text("")
    assert len(load_token(path)) > 40
    path.write_text("short")
    with pytest.raises(SettingsError, match="at least 16"):
        load_token(path)
