"""Which token may do what, and how a browser signs in."""

import logging

from mes_pipeline.simulator import spi
from mes_pipeline.storage import tokens
from mes_pipeline.web.signin import signin_link
from mes_pipeline_tests.web.client import Api, bearer, refusal, report

NEEDS = {
    "POST /sources/{source}/files": {"upload"},
    "POST /sources/{source}/files/known": {"upload"},
    "POST /sources/{source}/heartbeat": {"upload"},
    "POST /files/retry": {"correct"},
    "POST /files/{id}/retry": {"correct"},
    "POST /files/{id}/retry-errors": {"correct"},
    "POST /files/{id}/cancel": {"correct"},
    "PUT /spc/baseline": {"read", "correct"},
    "DELETE /spc/baseline": {"correct"},
    "POST /exports": {"read"},
    "POST /items/imports": {"read", "upload"},
}
"""Every GET needs `read`. A new route that changes something must be entered here."""
SCOPES = ("upload", "read", "correct", "upload read", "read correct", "admin")
OURS = {"Origin": "http://testserver"}


def routes(api):
    paths = api.app.openapi()["paths"]
    return [
        (method.upper(), path.removeprefix("/api/v1"))
        for path in paths
        for method in paths[path]
        if path.startswith("/api/")
    ]


def call(api, method, route, file_id, headers):
    url = route.format(source="line1-spi", id=file_id, file_id=file_id, barcode="B00000", kind="csv")
    body = {"corrections": [{"key": "k", "value": "1"}], "reason": "r"} if route.endswith("-errors") else {}
    query = {"program": "SIM100-T"} if route == "/spc/baseline" else {}
    return api.request(method, url, params=query, headers=headers, json=body if method == "POST" else None)


def test_every_route_admits_the_tokens_with_its_action_and_no_other(factory):
    api = Api(factory)
    file_id = api.id_of(spi.spoil(report()))
    holders = {scope: bearer(factory, f"may {scope}", *scope.split()) for scope in SCOPES}
    strangers = [{"Authorization": ""}, {"Authorization": "Bearer mes_guess"}, bearer(factory, "gone", "admin")]
    tokens.revoke(factory.store, "gone")
    assert NEEDS.keys() <= {" ".join(route) for route in routes(api)}
    for method, route in routes(api):
        needed = {"read"} if method == "GET" else NEEDS[f"{method} {route}"]
        for headers in strangers:
            assert refusal(call(api, method, route, file_id, headers)) == (401, "UNAUTHORIZED"), route
        for scope, headers in holders.items():
            status = call(api, method, route, file_id, headers).status_code
            assert status not in (401, 500), (route, scope)
            assert (status != 403) == (scope == "admin" or needed <= set(scope.split())), (route, scope)


def test_a_token_of_another_source_learns_nothing_of_a_file_and_cannot_touch_it(factory):
    api = Api(factory)
    file_id, published = api.id_of(spi.spoil(report())), api.id_of(report())
    factory.publish()
    before, other = api.status(file_id), bearer(factory, "line3", "admin", sources=["line3-spi"])
    for method, route in routes(api):
        answer = call(api, method, route, file_id, other)
        if "{source}" in route:
            assert refusal(answer) == (403, "FORBIDDEN"), route
        elif route.startswith("/files/{id}"):
            assert refusal(answer) == (404, "UNKNOWN_FILE"), route
        else:
            assert not any(secret in answer.text for secret in (file_id, published, "line1-spi")), route
    assert api.status(file_id) == before


def test_tokens_are_stored_hashed_and_the_log_holds_neither_them_nor_a_files_values(factory, caplog):
    caplog.set_level(logging.INFO, "mes_pipeline")
    api = Api(factory)
    token = api.headers["Authorization"].split()[1]
    body = api.upload(spi.spoil(report())).json()
    api.correct(body["id"], {body["errors"][0]["key"]: "104.8125"})
    api.get(f"/files/{token}", params={"name": "B00000"})
    logged = "\n".join(record.getMessage() for record in caplog.records if record.name.startswith("mes_pipeline"))
    assert "ada POST" in logged
    assert not any(secret in logged for secret in (token, "B00000", "104.8125", body["errors"][0]["value"]))
    assert token not in str(factory.rows("SELECT * FROM api_tokens"))


def signed_in(factory):
    browser = Api(factory)
    token = browser.headers.pop("Authorization").split()[1]
    address, code = signin_link(factory.store.settings, token).split("#")
    assert address.endswith("/signin/link")

    def redeem(code, headers=OURS):
        return browser.post("http://testserver/signin/link", json={"code": code}, headers=headers)

    assert redeem("x" + code).status_code != 204
    assert redeem(code, {"Origin": "http://elsewhere.test"}).status_code == 403
    assert not browser.cookies
    cookie = redeem(code).headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, token in cookie + code) == (True, False)
    return browser


def test_a_session_lasts_only_as_long_as_its_token(factory):
    browser = signed_in(factory)
    assert browser.get("/files").status_code == 200
    tokens.revoke(factory.store, "ada")
    bearer(factory, "ada", "admin")
    assert browser.get("/files").status_code == 401


def test_a_session_changes_nothing_at_another_sites_request(factory):
    browser = signed_in(factory)
    foreign = [{}, {"Origin": "null"}, {"Origin": "http://testserver:81"}, OURS | {"Sec-Fetch-Site": "same-site"}]
    for headers in foreign:
        assert refusal(browser.upload(report(), headers=headers)) == (403, "CROSS_SITE")
    assert factory.rows("SELECT id FROM files") == []
    for headers in (OURS, {"Sec-Fetch-Site": "same-origin"}):
        assert browser.upload(report(), headers=headers).status_code == 202
