"""Each format gives the same request, and fields become attributes."""

import json

import pytest
from replay_logs import line, notes

NAMES = ["ip", "method", "path", "status", "host", "user_agent"]
IP = "203.0.113.7"
COMMON = f'{IP} - ann [01/Mar/2027:12:00:05 +0200] "POST /a/b?x=1 HTTP/1.1" 201 12'
COMBINED = COMMON + ' "https://example.org/" "an agent"'
BEHIND = COMBINED.replace(IP, "127.0.0.1")
HAPROXY = (f'{IP}:4711 [01/Mar/2027:10:00:05.123] web~ app/one 0/0/1/2/3 201 12 - - ---- '
           '1/1/0/0/0 0/0 ')
ENVOY = '[2027-03-01T10:00:05.123Z] "POST /a/b?x=1 HTTP/2" 201 - '
W3C_FIELDS = ("#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip "
              "cs(User-Agent) cs(Referer) sc-status sc-substatus sc-win32-status time-taken")
W3C = f"2027-03-01 10:00:05 10.0.0.1 POST /a/b x=1 443 CORP\\ted {IP} an+agent - 201 0 0 15"
S3 = (f"0a1b shop [01/Mar/2027:10:00:05 +0000] {IP} - 1A2B REST.POST.OBJECT a/b "
      '"POST /a/b?x=1 HTTP/1.1" 201 - 12 12 7 6 ')
PROXY_MANAGER = ('[01/Mar/2027:10:00:05 +0000] {}201 - POST https example.org "/a/b?x=1" '
                 f'[Client {IP}] [Length 12] [Gzip -]{{}} "an agent" "-"')
TIME = "2027-03-01T10:00:05Z"

# The name of the format, what it has beyond the first four of NAMES, and a log.
SAMPLES = [
    ("common", "", COMMON),
    ("common", "", COMMON.replace(" - ", " someone ")),
    ("common", "", COMMON.replace(IP, "::1") + f' "{IP}"'),
    ("common", "", COMMON.replace(IP, "::1") + f" 198.51.100.1, {IP}"),
    ("vhost_common", "host", f"example.org {COMMON}"),
    ("vhost_common", "host", "example.org " + COMMON.replace(IP, "::1") + f" {IP}"),
    ("combined", "agent", COMBINED),
    ("combined", "agent", COMBINED + ' "-"'),
    ("combined", "agent", BEHIND + f' "198.51.100.1, {IP}, 127.0.0.2"'),
    ("combined", "agent", BEHIND + f' "{IP}" rt=0.003'),
    ("combined", "agent", BEHIND + f" 198.51.100.1, {IP}"),
    ("combined", "agent", COMBINED + ' 7 "web@file" "http://10.0.0.2:80" 3ms'),
    ("combined", "agent", COMBINED.replace(IP, f"{IP}, 127.0.0.2") + ' 7 "web@file" "-" 3ms'),
    ("combined", "agent", COMBINED.replace(IP, f"192.0.2.1,198.51.100.1, {IP}, ::1")),
    ("vhost_combined", "host agent", f"example.org:443 {COMBINED}"),
    ("vhost_combined", "host agent", f'example.org:443 {BEHIND} "{IP}"'),
    ("ingress-nginx", "agent", COMBINED + " 85 0.004 [shop-web-80] [] 10.1.0.4:80, 10.1.0.5:80 "
                                          "0, 12 0.001, 0.003 502, 201 0f3c9a"),
    ("haproxy", "", HAPROXY + '"POST /a/b?x=1 HTTP/1.1"'),
    ("haproxy", "", "Mar  1 10:00:05 lb haproxy[77]: " + HAPROXY + '{a b|c} "POST /a/b HTTP/1.1"'),
    ("haproxy", "", HAPROXY + '"POST /a/b?cut-off-by-haproxy'),
    ("haproxy", "host", "::ffff:" + HAPROXY + '"POST https://example.org/a/b HTTP/2.0" 0/0/0/0/0 '
                                              "example.org/TLSv1.3/TLS_AES_256_GCM_SHA384"),
    ("envoy", "host agent", ENVOY + f'5 12 3 2 "{IP}" "an agent" "id" "example.org" "10.1.0.4:80"'),
    ("istio", "host agent", ENVOY + 'via_upstream - "-" 5 12 3 2 "-" "an agent" "id" "example.org" '
                                    '"10.1.0.4:80" inbound|80|| 127.0.0.6:4 10.1.0.4:80 '
                                    f"{IP}:4711 - default"),
    ("alb", "host agent", f"h2 2027-03-01T10:00:05.123456Z app/web/0a1b {IP}:4711 - -1 -1 -1 201 - "
                          '5 12 "POST https://example.org:443/a/b?x=1 HTTP/2.0" "an agent" '
                          'ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 arn:x "Root=1-2-3" "example.org"'),
    ("w3c", "agent", f"#Software: IIS\n#Version: 1.0\n{W3C_FIELDS}\n{W3C}"),
    ("json", "host agent", json.dumps({
        "time_local": "01/Mar/2027:10:00:05 +0000", "remote_addr": IP, "status": "201",
        "request": "POST /a/b?x=1 HTTP/1.1", "http_user_agent": "an agent",
        "host": "example.org"})),
    ("json", "host agent", json.dumps({  # Caddy
        "ts": 1803895205.1234567, "logger": "http.log.access", "msg": "handled request",
        "request": {"remote_ip": "10.0.0.1", "client_ip": IP, "method": "POST", "uri": "/a/b?x=1",
                    "host": "example.org", "headers": {"User-Agent": ["an agent"]}},
        "status": 201})),
    ("json", "host agent", json.dumps({  # Traefik, whose `time` is the end
        "ClientAddr": f"{IP}:4711", "ClientHost": IP, "DownstreamStatus": 201, "msg": "",
        "RequestHost": "example.org", "RequestMethod": "POST", "RequestPath": "/a/b?x=1",
        "StartUTC": "2027-03-01T10:00:05.123456789Z", "time": "2027-03-01T10:00:09Z",
        "request_User-Agent": "an agent"})),
    ("json", "host agent", json.dumps({  # Envoy
        "start_time": "2027-03-01T10:00:05.123Z", "method": "POST", "path": "/a/b?x=1",
        "response_code": 201, "downstream_remote_address": f"{IP}:4711", "x_forwarded_for": None,
        "authority": "example.org", "user_agent": "an agent"})),
    ("json", "host agent", json.dumps({  # Envoy Gateway
        "start_time": "2027-03-01T10:00:05.123Z", "method": "POST", ":authority": "example.org",
        "x-envoy-origin-path": "/a/b?x=1", "response_code": 201, "user-agent": "an agent",
        "downstream_remote_address": f"{IP}:4711", "x-forwarded-for": IP})),
    ("json", "", json.dumps({  # Traefik behind two proxies
        "ClientAddr": "10.0.0.1:4711", "ClientHost": f"{IP}, 127.0.0.2", "DownstreamStatus": 201,
        "RequestMethod": "POST", "RequestPath": "/a/b", "StartUTC": "2027-03-01T10:00:05Z"})),
    ("common", "", COMMON + " 1234"),
    ("common", "", COMMON.replace(IP, "::1") + f' 0.012 "{IP}"'),
    ("combined", "agent", COMMON + ' 0.012 "-" "an agent"'),
    ("combined", "agent", BEHIND + f' 0.012 - 10.0.0.9:80 "192.0.2.1, {IP}"'),
    ("combined", "agent", BEHIND + f' "0.012" "{IP}"'),
    ("combined", "host agent", BEHIND + f' rt=0.012 host=example.org xff="{IP}"'),
    ("combined", "agent", COMBINED + ' "-" 10.0.0.9'),
    *(("combined", "agent", COMBINED.replace(f"{IP} -", start)) for start in (
        f"{IP} ::1 -", f"{IP}, 127.0.0.2 127.0.0.1 -", f'"{IP}" 127.0.0.1 -', f"- {IP} -",
        f"127.0.0.1 ({IP}) -", f"127.0.0.1 (192.0.2.1, {IP}) -", f"{IP} (-) -", f"{IP} - -",
        f'127.0.0.1 "{IP}" -', f"127.0.0.1 {IP} -", f"127.0.0.1 192.0.2.1, {IP} -")),
    ("elb", "host agent", f"2027-03-01T10:00:05.123456Z web {IP}:4711 10.0.0.9:80 0.00004 0.012 "
                          '0.00002 201 201 5 12 "POST https://example.org:443/a/b?x=1 HTTP/1.1" '
                          '"an agent" - -'),
    ("s3", "agent", S3 + '"-" "an agent" -'),
    ("s3", "host agent", S3 + '"-" "an agent" - a1= SigV4 AES128 AuthHeader example.org TLSv1.2 -'),
    ("s3", "host", S3 + "- - - a1= - - - example.org - -"),
    ("nginx-proxy-manager", "host agent", PROXY_MANAGER.format("- 502, 201 ", " [Sent-to app]")),
    ("nginx-proxy-manager", "host agent", PROXY_MANAGER.format("", "")),
    ("cloudfront", "host agent",
     "#Version: 1.0\n#Fields: date time x-edge-location c-ip cs-method cs(Host) cs-uri-stem "
     "sc-status cs(User-Agent) x-host-header\n2027-03-01\t10:00:05\tHEL51\t"
     f"{IP}\tPOST\td1.cloudfront.net\t/a/%2562\t201\tan%20agent\texample.org"),
    ("w3c", "agent", f"{W3C_FIELDS}\n" + W3C.replace("an+agent", '"an agent"')),
    ("logfmt", "host agent", f'time={TIME} method=POST path="/a/b?x=1" host=example.org '
                             f'fwd="{IP}" status=201 connect= user_agent="an agent"'),
    *(("json", "host agent", json.dumps(record)) for record in [
        {"ClientIP": IP, "ClientRequestHost": "example.org", "ClientRequestMethod": "POST",
         "ClientRequestURI": "/a/b?x=1", "ClientRequestUserAgent": "an agent",  # Cloudflare
         "EdgeStartTimestamp": 1803895205123456789, "EdgeResponseStatus": 201},
        {"httpRequest": {"requestMethod": "POST", "requestUrl": "https://example.org/a/b?x=1",
                         "status": 201, "remoteIp": IP, "userAgent": "an agent"},  # Google Cloud
         "jsonPayload": {"timestamp": 1}, "timestamp": TIME},
        {"timeStamp": TIME, "properties": {  # Azure Application Gateway
            "clientIP": IP, "httpMethod": "POST", "originalRequestUriWithArgs": "/a/b?x=1",
            "requestUri": "/new", "httpStatus": 201, "host": "example.org",
            "userAgent": "an agent"}},
        {"request": {"method": "POST", "uri": "/a/b?x=1", "size": 5,  # Kong
                     "headers": {"host": "example.org", "user-agent": "an agent"}},
         "response": {"status": 201}, "client_ip": IP, "started_at": 1803895205123},
        {"time": 1803895205123, "pid": 1, "hostname": "web1", "res": {"statusCode": 201},  # pino
         "req": {"id": 1, "method": "POST", "url": "/a/b?x=1", "remoteAddress": "::1", "headers": {
             "host": "example.org", "user-agent": "an agent", "x-forwarded-for": IP}},
         "msg": "request completed"},
        {"@timestamp": TIME, "client": {"ip": IP}, "host": {"name": "web1"},  # ECS
         "url": {"path": "/a/b", "domain": "example.org"}, "user_agent": {"original": "an agent"},
         "http": {"request": {"method": "POST"}, "response": {"status_code": 201}},
         "message": "# done"},
        {"timeUnixNano": "1803895205123456789", "attributes": {  # OpenTelemetry
            "client.address": IP, "http.request.method": "POST", "url.path": "/a/b",
            "http.response.status_code": 201, "server.address": "example.org",
            "user_agent.original": "an agent"}},
        {"timeUnixNano": "1803895205123456789", "attributes": [  # OTLP
            {"key": key, "value": value} for key, value in {
                "client.address": {"stringValue": "::1"}, "url.path": {"stringValue": "/a/b"},
                "http.request.header.x-forwarded-for": {"arrayValue": {"values": [
                    {"stringValue": "192.0.2.1"}, {"stringValue": IP}]}},
                "http.request.method": {"stringValue": "POST"}, "empty": {},
                "http.response.status_code": {"intValue": "201"},
                "server.address": {"stringValue": "example.org"},
                "user_agent.original": {"stringValue": "an agent"}}.items()]},
        {"date": TIME, "attributes": {"network": {"client": {"ip": IP}}, "http": {  # Datadog
            "method": "POST", "url": "https://example.org/a/b", "status_code": 201,
            "useragent": "an agent"}}}]),
]

# After other lines, these would be a user name.
LIKE_A_USER = [("combined", "agent", COMBINED.replace(f"{IP} -", f"127.0.0.1 - {header} -"))
               for header in (IP, f"[{IP}]")]


def value_sets(replay, names, log, *flags, **fields):
    values = replay.values(names, log, *flags, **fields)[1]
    return [{value.strip('"') for value in values[name]} for name in names]


@pytest.mark.parametrize("name, extras, log", SAMPLES + LIKE_A_USER,
                         ids=[name for name, _, _ in SAMPLES + LIKE_A_USER])
def test_a_format_is_recognised(replay, name, extras, log):
    report, values = replay.values(NAMES, [log])
    assert (report["logs"][0]["format"], report["start"]) == (name, "2027-03-01T10:00:05Z")
    assert [value.strip('"') for name in NAMES for value in values[name]] == [
        IP, "post", "/a/b", "201", "example.org" * ("host" in extras),
        "an agent" * ("agent" in extras)]


def test_formats_may_change_within_a_file(replay):
    assert replay.values(["ip"], [log for _, _, log in SAMPLES])[1]["ip"] == {IP: len(SAMPLES)}


@pytest.mark.parametrize("prefix", [
    f"{TIME} stdout F ", "access.log:", "web-1  | ", "Mar  1 10:00:05 web app[7]: ", f"{TIME} "])
def test_any_format_may_come_in_a_carrier(replay, prefix):
    log = "\n".join(log for _, _, log in SAMPLES).splitlines()
    bare = replay.values(NAMES, log)[1]
    assert replay.values(NAMES, [prefix + text for text in log])[1] == bare


def test_a_duration_is_found_in_its_usual_places(replay):
    log = [COMMON + " 1234", COMBINED + " 1234", COMBINED + ' "-" 1234', COMBINED + " 85 512",
           COMMON + ' 0.012 "-" "-"', COMBINED + " 85 0.012 0.011", COMBINED + " a=1.5 rt=0.012",
           COMBINED + ' 7 "web@file" "-" 3ms', S3 + '"-" "-" -']
    assert replay.values(["duration"], log)[1]["duration"] == {
        "1234": 3, "0.012": 3, "3ms": 1, "7": 1, "": 1}


def test_the_request_line_wins_over_fields_after_it(replay):
    log = [COMBINED + ' "-" uri="/index.php" args=x=2', COMBINED + " path=/c method=GET"]
    assert value_sets(replay, ["path", "method", "x"], log,
                      attributes={"x": {"query": "x"}}) == [{"/a/b"}, {"post"}, {"1"}]
    assert value_sets(replay, ["path"], log, "--field", "path=uri") == [{"/index.php", "/a/b"}]


def test_an_address_before_the_peer_is_a_host_if_the_header_is_at_the_end(replay):
    for end, ip in ((f' "{IP}"', IP), (f" rt=0.1 xff={IP}", IP), (' "-"', "127.0.0.1")):
        assert value_sets(replay, ["host", "ip"], [f"192.0.2.80 {BEHIND}{end}"]) == [
            {"192.0.2.80"}, {ip}]


def test_an_address_before_the_peer_is_a_host_where_most_lines_have_a_name_there(replay):
    hosts = ["192.0.2.80", "example.org", "example.org", "192.0.2.80"]
    values = replay.values(["host", "ip"], [f"{host} {COMBINED}" for host in hosts])[1]
    assert (values["ip"], values["host"]["192.0.2.80"]) == ({IP: 4}, 1)


def test_w3c_values_may_be_quoted(replay):
    log = ["#Fields: date time cs(User-Agent) cs(Cookie) cs(Referer) c-ip",
           f'2027-03-01 10:00:05 "a+""b""" "a=1; sid=s1" - {IP}',
           f'2027-03-01 10:00:05 "stray sid=s2 quotes" {IP}']
    assert value_sets(replay, ["ip", "sid"], log,
                      attributes={"sid": {"cookie": "sid"}}) == [{IP}, {"s1", "s2"}]
    rule = {"name": "r", "match": {"user_agent": 'a+"b"'}, "limit": "0/h"}
    assert replay.under([rule], log)["denied"] == 1


def test_what_pino_logs_during_a_request_is_no_second_request(replay):
    during = {"time": TIME, "pid": 1, "req": {"id": 1, "remoteAddress": IP}, "msg": "paying"}
    log = [json.dumps(during), json.dumps({**during, "res": {}, "msg": "request completed"})]
    report = replay.json("--limit", "1/h", replay.save("a.log", log))
    assert (report["requests"], report["skipped"]) == (1, 1)


def test_one_odd_line_does_not_change_how_the_rest_are_read(replay):
    log = [f"{BEHIND} {forwarded}" for forwarded in (IP, "unknown", IP)]
    assert replay.values(["ip"], log)[1]["ip"] == {IP: 2, "127.0.0.1": 1}


@pytest.mark.parametrize("forwarded", [IP, f'"{IP}"'])
def test_nor_does_an_odd_first_line(replay, forwarded):
    log = [f"{BEHIND} unknown", f"{BEHIND} {forwarded}"]
    assert replay.values(["ip"], log)[1]["ip"] == {IP: 1, "127.0.0.1": 1}


def test_odd_but_ordinary_lines_are_read(replay):
    log = [
        line(0, "198.51.100.3.cable.example.com"), line(1, "fe80::2%en0"),
        line(2, "198.51.100.4", "-"), line(3, "198.51.100.5", size="-"),
        line(4 - 5 * 3600, "198.51.100.6").replace("- - ", "- Ann Lee ").replace("+00", "-05"), "",
        line(5, "198.51.100.7", r'GET /say/\"hi\" HTTP/1.1', r'ends in \\'),
        line(6, "198.51.100.8", r"\x16\x03\x03\x00"), line(7, "198.51.100.9", ""),
        line(8, "198.51.100.10", r"GET /caf\xC3\xA9 au lait HTTP/1.0")]
    report, values = replay.values(["path", "user"], log)
    assert (report["requests"], report["clients"], report["seconds"]) == (9, 9, 8)
    assert [moment["requests"] for moment in report["busiest"]] == [1] * 5
    assert {path.strip('"') for path in values["path"]} >= {"/", "", "/café au lait"}
    assert any("Ann Lee" in user for user in values["user"])
    rule = {"name": "r", "match": {"path": '/say/"hi"', "user_agent": "ends in \\"}, "limit": "0/h"}
    assert replay.under([rule], log)["denied"] == 1


@pytest.mark.parametrize("prefix", ["INFO web nginx: ", "[web 1] ", "web/1 ", "nginx: "])
def test_an_unknown_prefix_is_never_taken_for_the_client(replay, prefix):
    log = replay.save("a.log", [prefix + line()])
    assert "no readable line" in replay.error("--limit", "1/h", log)


def test_an_upstream_behind_the_line_is_not_the_client(replay):
    assert replay.values(["ip"], [BEHIND + " 10.0.0.5:8080"])[1]["ip"] == {"127.0.0.1": 1}


def test_ports_come_off_ipv6_addresses_without_brackets(replay):
    log = [HAPROXY.replace(f"{IP}:4711", f"2001:db8::1:{port}") + '"GET / HTTP/1.1"'
           for port in (443, 50000)]
    tcp = "2001:db8::1:99 [01/Mar/2027:10:00:05.123] db db/one 0/0/5 212 -- 0/0/0/0/3 0/0"
    report = replay.values(["ip"], log + [tcp], attributes={"ip": {"ipv6_prefix": 128}})[0]
    assert (report["requests"], report["clients"]) == (3, 1)


def test_w3c_fields_may_change(replay):
    log = [W3C_FIELDS, W3C, "#Fields: c-ip time date", "192.0.2.9 10:00:06 2027-03-01"]
    assert value_sets(replay, ["ip"], log) == [{IP, "192.0.2.9"}]
    rule = {"name": "r", "match": {"user": "CORP\\ted"}, "limit": "0/h"}
    assert replay.under([rule], log)["denied"] == 1


def test_a_w3c_line_with_a_column_too_many_is_skipped(replay):
    log = [W3C_FIELDS, W3C, W3C.replace("/a/b", "/a b")]
    report = replay.json("--limit", "1/h", replay.save("a.log", log))
    assert (report["requests"], report["skipped"]) == (1, 1)


def test_iis_writes_a_plus_for_the_space_in_a_list(replay):
    log = ["#Fields: date time c-ip cs-uri-stem X-Forwarded-For cs(Cookie)",
           f"2027-03-01 10:00:05 ::1 /c++ 192.0.2.1,+{IP} a=1;+sid=s1"]
    assert value_sets(replay, ["ip", "path", "sid"], log,
                      attributes={"sid": {"cookie": "sid"}}) == [{IP}, {"/c++"}, {"s1"}]


@pytest.mark.parametrize("log_format, text", [
    ("$msec $request_uri|$http_cookie", '1 /?x&t%6F=a+%41%zz#b|sid; sid = "s%31+"'),
    ("$msec $arg_to|$cookie_sid", '1 a+%41%zz|"s%31+"')])
def test_parameters_and_cookies_are_decoded_as_by_proxy_auth(replay, log_format, text):
    attributes = {"to": {"query": "to"}, "sid": {"cookie": "sid"}}
    assert value_sets(replay, ["to", "sid"], [text], "--nginx-format", log_format,
                      attributes=attributes) == [{"a A%zz"}, {"s1+"}]


def test_a_repeated_header_is_read_as_by_proxy_auth(replay):
    headers = {"Cookie": ["sid=s1", "lang=et"], "X-Api-Key": ["k1", "k2"],
               "X-Forwarded-For": ["192.0.2.1", IP]}
    log = [json.dumps({"ts": 1, "request": {"remote_ip": "::1", "headers": headers}})]
    attributes = {"sid": {"cookie": "sid"}, "lang": {"cookie": "lang"},
                  "key": {"header": "X-API-Key"}}
    assert value_sets(replay, ["sid", "lang", "key", "ip"], log,
                      attributes=attributes) == [{"s1"}, {"et"}, {"k1"}, {IP}]


def test_json_values_read_as_a_server_meant_them(replay):
    users = {'"x","user":"last"': "last", '"\\u00e9\\/"': "é/", "-0": "0", "2.50": "2.5",
             "3e2": "300", "0.12345678": "0.123457", "7999999999.000001": "7999999999.000001",
             "true": "true", '["a",1.0]': "a, 1", "[4.0]": "4",
             "18446744073709551615": "18446744073709551615"}
    log = [f'{{"ts":1,"user":{written}}}' for written in users]
    for start in range(0, len(log), 6):
        assert value_sets(replay, ["user"], log[start:start + 6]) == [
            set(list(users.values())[start:start + 6])]


def test_a_whole_url_is_split_as_by_proxy_auth(replay):
    log = [json.dumps({"ts": 1, "url": url})
           for url in ("https://ann:pw@example.org/a?b", "http://example.org#c", "/d://e/f")]
    assert replay.values(["host"], log)[1]["host"] == {"example.org": 2, "": 1}


def test_a_very_large_line_disturbs_no_other(replay):
    log = [json.dumps({"ts": 1, "padding": [{}] * count, "user": user}, separators=(",", ":"))
           for user, count in (("ann", 1), ("bob", 40_000), ("eve", 1))]
    assert value_sets(replay, ["user"], log) == [{"ann", "bob", "eve"}]


def test_a_directive_without_fields_fits_no_line(replay):
    assert "has no readable line" in replay.error(
        "--limit", "1/s", replay.save("access.log", ["#Fields:", "2027-03-01 10:00:05"]))


def test_requests_with_no_address_are_noted(replay):
    log = [ENVOY + f'5 12 3 2 "{client}" "-" "id" "example.org" "-"' for client in (IP, "-", "-")]
    rules = [{"name": "each", "key": "ip", "limit": "1/h"}, {"name": "all", "limit": "9/h"}]
    (note,) = notes(replay.under(rules, log), "missing_attribute")
    assert "rule each" in note and "lacks for 2 requests" in note


def test_empty_hops_are_passed_over_as_by_proxy_auth(replay):
    log = [json.dumps({"ts": 1, "ip": "127.0.0.1", "xff": hops})
           for hops in (f"{IP},, 127.0.0.2,", f"{IP}, unknown")]
    assert replay.values(["ip"], log)[1]["ip"] == {IP: 1, "127.0.0.1": 1}


def test_x_forwarded_for_counts_only_from_trusted_proxies(replay):
    log = [line(0, "10.0.0.1") + f' "198.51.100.1, {IP}, 10.0.0.2"']
    report, values = replay.values(["ip"], log)
    assert values["ip"] == {"10.0.0.1": 1}
    assert "in 1 request," in notes(report, "untrusted_proxy")[0]
    report, values = replay.values(["ip"], log, trusted_proxies=["10.0.0.0/8"])
    assert (values["ip"], report["notes"]) == ({IP: 1}, [])
    report = replay.json("--limit", "1/h", "--trusted-proxies", f"10.0.0.0/8, {IP}", "access.log")
    assert report["worst_keys"][0]["key"] == "ip=198.51.100.1"


@pytest.mark.parametrize("time, start", [
    (1803895205, "2027-03-01T10:00:05Z"), ("1803895205.999", "2027-03-01T10:00:05Z"),
    (1803895205123, "2027-03-01T10:00:05Z"), (1803895205123456, "2027-03-01T10:00:05Z"),
    (1803895205123456789, "2027-03-01T10:00:05Z"), (0, "1970-01-01T00:00:00Z"),
    ("2028-02-29 23:30:00,5-01:00", "2028-03-01T00:30:00Z"),
    ("31/DEC/2099:23:59:59 -0001", "2100-01-01T00:00:59Z"),
    *((shown, "2027-03-01T22:00:05Z") for shown in (
        "Mar 1, 2027 @ 22:00:05.123", "2027-03-01 22:00:05.1 UTC", "2027/03/01 22:00:05",
        "Mon, 01 Mar 2027 22:00:05 GMT", "1.3.2027 22:00:05", "March 1, 2027, 10:00:05 PM",
        "2027-03-01 23:00:05 +0100 CET", 20270301220005, "20270301220005123", "20270301T220005Z",
        "20270301 22:00:05")),
    ("3/1/2027 10:00:05", None), ("2027-03-01 10:00:05 CST", None),
    ("2027-02-29T00:00:00Z", None), ("2027-03-01T24:00:00Z", None), ("9999-01-01T00:00:00Z", None),
    ("01/Mrz/2027:10:00:00 +0000", None), ("1969-12-31T23:59:59Z", None), (-1, None), ("", None)])
def test_times(replay, time, start):
    log = replay.save("a.log", [json.dumps({"time": time, "ip": IP})])
    if start:
        assert replay.json("--limit", "1/h", log)["start"] == start
    else:
        assert "no readable line" in replay.error("--limit", "1/h", log)


def test_json_fields_become_attributes(replay):
    log = (b'{"ts": 5, "tenant": {"id": 42}, "Plan": "pro", "beta": true, "x": "\xff"}\n'
           b'{"ts": 6, "tenant": {"id": 42}, "plan": "pro", "beta": true, "x": "\\x22"}\n')
    assert value_sets(replay, ["tenant.id", "plan", "beta"], log) == [{"42"}, {"pro"}, {"true"}]


def test_json_may_have_nan_and_a_last_comma(replay):
    log = ['{"ts": 5, "a": NaN, "b": [-Infinity, ], "plan": "NaN,}",}']
    assert value_sets(replay, ["a", "plan"], log) == [{""}, {"NaN,}"}]


def test_a_json_integer_may_be_of_any_size(replay):
    log = [json.dumps({"ts": 1803895205.25, "id": 2**64 - 1, "low": -2**70, "plan": 'a"' + "1" * 20,
                       "beta": False})]
    assert value_sets(replay, ["id", "low", "plan", "beta"], log) == [
        {str(2**64 - 1)}, {str(-2**70)}, {'a\\"' + "1" * 20}, {"false"}]


def test_a_servers_own_json_messages_are_no_requests(replay):
    request = {"ts": 5, "request": {"remote_ip": IP}, "msg": "handled request"}
    log = [{"ts": 4, "msg": "serving"}, {"time": 4, "message": "Starting provider"},
           *({**request, "logger": logger} for logger in (
               "http.log.access.log0", "http.log.error", "http.handlers.reverse_proxy",
               "admin.api"))]
    report = replay.json("--limit", "1/h", replay.save("a.log", [json.dumps(x) for x in log]))
    assert (report["requests"], report["skipped"]) == (1, 5)


@pytest.mark.parametrize("log_format", [
    '$time_local $http_x_forwarded_for ${host}$request_uri "$http_x_api_key" $http_cookie|$tenant',
    """log_format main escape=default '$time_local $http_x_forwarded_for '
           '$host$uri$is_args$args "$http_x_api_key" $http_cookie|$tenant';"""])
def test_a_log_format_names_headers_parameters_and_cookies(replay, log_format):
    log = [f'01/Mar/2027:10:00:05 +0000 192.0.2.1, {IP} example.org/a?t=1&to=b%2Bc "k1" '
           "x=1; sid=s1|acme"]
    attributes = {"key": {"header": "X-API-Key"}, "to": {"query": "to"}, "sid": {"cookie": "sid"}}
    names = ["ip", "host", "path", "key", "to", "sid", "tenant"]
    assert value_sets(replay, names, log, "--nginx-format", log_format, attributes=attributes) == [
        {IP}, {"example.org"}, {"/a"}, {"k1"}, {"b+c"}, {"s1"}, {"acme"}]
