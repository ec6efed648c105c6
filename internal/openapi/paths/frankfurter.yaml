# The paths of Frankfurter's API, which the history service serves. They are added to openapi.yaml, and may refer to its components.
paths:
  /v1/currencies:
    get:
      tags: [history]
      operationId: getCurrencyNames
      x-lenient: true
      summary: The names of the published currencies, as in Frankfurter's v1 API
      responses:
        "200":
          description: Each symbol's name.
          content:
            application/json:
              schema: {type: object, additionalProperties: {type: string}}
        "503": &unavailable {$ref: "#/components/responses/Unavailable"}

  /v1/{date}:
    get:
      tags: [history]
      operationId: getPublished
      x-lenient: true
      summary: Published rates, as in Frankfurter's v1 API
      parameters:
        - name: date
          in: path
          required: true
          description: "`latest`, a date, or a range such as `2024-01-01..2024-01-31`, whose end is optional."
          schema: {type: string}
          example: latest
        - {name: base, in: query, description: The base currency. The default is EUR., schema: {type: string}}
        - {name: from, in: query, description: The same as `base`., schema: {type: string}}
        - {name: symbols, in: query, description: A comma-separated list of the currencies to return., schema: {type: string}}
        - {name: to, in: query, description: The same as `symbols`., schema: {type: string}}
        - {name: amount, in: query, schema: {type: string, default: "1"}}
      responses:
        "200":
          description: The rates for one day, or for each day of a range. A day with no published rates gets the latest earlier ones.
          content:
            application/json:
              schema:
                oneOf: [{$ref: "#/components/schemas/PublishedDay"}, {$ref: "#/components/schemas/PublishedRange"}]
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {description: "A date, the amount or the pair of currencies is malformed.", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        "503": *unavailable

  /v2/rates:
    get:
      tags: [history]
      operationId: getRecords
      x-lenient: true
      summary: Published rates, as in Frankfurter's v2 API
      parameters:
        - &v2-base {name: base, in: query, schema: {type: string, default: EUR}}
        - &v2-quotes {name: quotes, in: query, schema: {type: string}}
        - &v2-date {name: date, in: query, schema: {type: string, format: date}}
        - &v2-from {name: from, in: query, schema: {type: string, format: date}}
        - &v2-to {name: to, in: query, schema: {type: string, format: date}}
        - &v2-group {name: group, in: query, schema: {type: string, enum: [week, month]}}
        - &v2-expand {name: expand, in: query, schema: {type: string, enum: [providers]}}
        - &v2-providers {name: providers, in: query, schema: {type: string}}
      responses: &v2-rates
        "200":
          description: The rates, which may be none.
          content:
            application/json:
              schema:
                type: array
                items: &v2-record
                  type: object
                  required: [date, base, quote, rate]
                  properties:
                    date: {type: string, format: date}
                    base: {type: string}
                    quote: {type: string}
                    rate: {type: number}
                    providers:
                      type: array
                      items: {type: object, properties: {key: {type: string}, date: {type: string, format: date}, rate: {type: number}}}
            application/x-ndjson: {schema: {type: string}}
            text/csv: {schema: {type: string}}
        "404": &v2-error
          description: The request cannot be served, and the message says why.
          content:
            application/json:
              schema: {type: object, required: [status, message], properties: {status: {type: integer}, message: {type: string}}}
        "422": *v2-error
        "503": *v2-error

  /v2/rates.csv:
    get:
      tags: [history]
      operationId: getRecordsCSV
      x-lenient: true
      summary: Published rates as CSV, as in Frankfurter's v2 API
      parameters: [*v2-base, *v2-quotes, *v2-date, *v2-from, *v2-to, *v2-group, *v2-expand, *v2-providers]
      responses: &v2-csv
        <<: *v2-rates
        "200": {description: A header and the rates., content: {text/csv: {schema: {type: string}}}}

  /v2/rate/{base}/{quote}:
    get:
      tags: [history]
      operationId: getRecord
      x-lenient: true
      summary: One published rate, as in Frankfurter's v2 API
      parameters:
        - &v2-path-base {name: base, in: path, required: true, schema: {type: string}}
        - &v2-path-quote {name: quote, in: path, required: true, schema: {type: string}}
        - *v2-date
        - *v2-expand
        - *v2-providers
      responses: &v2-rate
        <<: *v2-rates
        "200": {description: The rate., content: {application/json: {schema: *v2-record}}}

  /v2/currencies:
    get:
      tags: [history]
      operationId: getPublishedCurrencies
      x-lenient: true
      summary: The published currencies, as in Frankfurter's v2 API
      parameters:
        - {name: scope, in: query, schema: {type: string, enum: [all]}}
        - *v2-providers
      responses:
        <<: *v2-rates
        "200":
          description: The currencies.
          content:
            application/json:
              schema:
                type: array
                items: &v2-currency
                  type: object
                  required: [iso_code, name]
                  properties:
                    iso_code: {type: string}
                    iso_numeric: {type: string, nullable: true}
                    name: {type: string}
                    symbol: {type: string, nullable: true}
                    start_date: {type: string, format: date}
                    end_date: {type: string, format: date}
                    providers: {type: array, items: {type: string}}

  /v2/currency/{code}:
    get:
      tags: [history]
      operationId: getPublishedCurrency
      x-lenient: true
      summary: One published currency, as in Frankfurter's v2 API
      parameters:
        - {name: code, in: path, required: true, schema: {type: string}}
      responses:
        <<: *v2-rates
        "200": {description: The currency and its sources., content: {application/json: {schema: *v2-currency}}}

  /v2/providers:
    get:
      tags: [history]
      operationId: getProviders
      x-lenient: true
      summary: The sources of published rates, as in Frankfurter's v2 API
      responses:
        "200":
          description: The sources. A key is the currency in which the source publishes.
          content:
            application/json:
              schema:
                type: array
                items: &v2-provider
                  type: object
                  required: [key, name, currencies]
                  properties:
                    key: {type: string}
                    name: {type: string}
                    pivot_currency: {type: string}
                    start_date: {type: string, format: date}
                    end_date: {type: string, format: date}
                    currencies: {type: array, items: {type: string}}
        "503": *v2-error

  /v2/providers/{provider}:
    get:
      tags: [history]
      operationId: getProvider
      x-lenient: true
      summary: One source, as in Frankfurter's v2 API
      parameters:
        - &v2-path-provider {name: provider, in: path, required: true, schema: {type: string}}
      responses:
        <<: *v2-rates
        "200": {description: The source., content: {application/json: {schema: *v2-provider}}}

  /v2/providers/{provider}/rates:
    get:
      tags: [history]
      operationId: getProviderRecords
      x-lenient: true
      summary: One source's rates, as in Frankfurter's v2 API
      parameters: [*v2-path-provider, *v2-base, *v2-quotes, *v2-date, *v2-from, *v2-to, *v2-group, *v2-expand]
      responses: *v2-rates

  /v2/providers/{provider}/rates.csv:
    get:
      tags: [history]
      operationId: getProviderRecordsCSV
      x-lenient: true
      summary: One source's rates as CSV, as in Frankfurter's v2 API
      parameters: [*v2-path-provider, *v2-base, *v2-quotes, *v2-date, *v2-from, *v2-to, *v2-group, *v2-expand]
      responses: *v2-csv

  /v2/providers/{provider}/rate/{base}/{quote}:
    get:
      tags: [history]
      operationId: getProviderRecord
      x-lenient: true
      summary: One rate of one source, as in Frankfurter's v2 API
      parameters: [*v2-path-provider, *v2-path-base, *v2-path-quote, *v2-date, *v2-expand]
      responses: *v2-rate
