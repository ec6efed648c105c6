"""Checks v1 and v2 with two packages from PyPI, against the rates of days.json. scripts/test-frankfurter runs this."""

import contextlib
import io
import sys
import urllib.request

import exrate
import frankfurter.engine

address = sys.argv[1]


def expect(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def without_tls(request):
    request.full_url = request.full_url.replace("https://", "http://", 1)
    return urllib.request.urlopen(request)


# Neither client has a setting for the server, and this one always uses HTTPS.
frankfurter.engine.BASE_URL = f"{address}/v1"
frankfurter.engine.urlopen = without_tls
exrate.API_BASE = f"http://{address}/v2"

v1 = frankfurter.engine.FrankfurterEngine()
expect(sorted(v1.fetch_currencies()), ["CHF", "EUR", "GBP", "JPY", "USD"])
expect(v1.fetch_latest_data("USD", "EUR,GBP"), {"amount": 1.0, "base": "USD", "date": "2024-04-08", "rates": {"EUR": 0.8, "GBP": 0.68}})
expect(v1.fetch_data_for_date("2024-04-06", symbols="GBP")["rates"], {"GBP": 0.8})
expect(v1.fetch_time_series_data(symbols="JPY", start_date="2024-04-07")["rates"], {"2024-04-05": {"JPY": 160.125}, "2024-04-08": {"JPY": 162}})
expect(v1.convert_currency(2, "EUR", "JPY"), 324)
print("ok: v1 with frankfurter")

for command, want in {
    "rate eur gbp --date 2024-04-06": "2024-04-05  1 EUR = 0.8 GBP",
    "convert 100 USD GBP": "100 USD = 68.0000 GBP",
    "rates --quotes JPY --csv --expand": "2024-04-08,EUR,JPY,162,EUR:162",
    "currency gbp": "GBP  £  Pound Sterling",
    "currencies --all": "6 currencies",
    "providers": "1 providers",
}.items():
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exrate.main(command.split())
    assert want in output.getvalue(), f"exrate {command}: got {output.getvalue()!r}, want {want!r}"
print("ok: v2 with exrate")
