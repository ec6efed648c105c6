# This file has the components, and the paths of the page and of every service. The folder paths has the other paths.
# A route refuses a query parameter that its operation does not list.
#
# Put parameters on an operation, never on its path. When a process serves this document, it drops every key
# of a path that is not one of its own operations.
openapi: 3.0.3
info:
  title: Heaviside
  version: "1"
  description: >-
    Currency rates kept in sync with a MySQL table, their history, and the text pipelines.
    `heaviside up` serves every route. A service that runs alone describes only its own routes.
    Rates are exact decimals, so parse them with a decimal type and not a float.
    A query parameter that is unknown, empty or repeated gets 400, unless its name begins with `_` or the operation has `x-lenient`.

tags:
  - {name: reader, description: "Current rates, served from memory."}
  - {name: updater, description: Writes to MySQL. Each request returns after MySQL has committed.}
  - {name: history, description: Past rates.}
  - {name: text, description: The text pipelines. A send returns after Kafka has acknowledged the message.}
  - {name: page, description: The live page.}
  - {name: service, description: Routes that every service has.}

paths:
  /:
    get:
      tags: [page]
      operationId: getPage
      summary: The live page
      responses:
        "200":
          description: The page.
          content:
            text/html:
              schema: {type: string}
        "304": &not-modified {$ref: "#/components/responses/NotModified"}
        "400": &bad-request {$ref: "#/components/responses/BadRequest"}

  /static/{file}:
    x-routes: [/static/*]
    get:
      tags: [page]
      operationId: getPageFile
      summary: One of the page's scripts, styles or images
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}, example: main.js}
      responses:
        "200":
          description: The file.
          content:
            "*/*": {}
        "304": *not-modified
        "400": *bad-request
        "404": {$ref: "#/components/responses/NotFound"}

  /pipeline:
    get:
      tags: [page]
      operationId: getPipeline
      summary: Each stage's lag, and the latest changes to the currency table
      responses:
        "200":
          description: The data that the live page shows.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Pipeline"}
        "400": *bad-request

  /healthz:
    get:
      tags: [service]
      operationId: getHealth
      summary: Whether the process is alive
      responses:
        "200":
          description: The process is alive.
          content: &state
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status]
                properties:
                  status: {type: string, enum: [alive, ready]}
        "400": *bad-request

  /readyz:
    get:
      tags: [service]
      operationId: getReadiness
      summary: Whether every service on this port can do its job
      responses:
        "200": {description: Every service is ready., content: *state}
        "400": *bad-request
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      tags: [service]
      operationId: getMetrics
      summary: Metrics for Prometheus
      responses:
        "200":
          description: Prometheus's text format.
          content:
            text/plain:
              schema: {type: string}
        "400": *bad-request

  /openapi.json:
    get:
      tags: [service]
      operationId: getOpenAPI
      summary: This document
      responses:
        "200":
          description: The description of this port's routes.
          content:
            application/json:
              schema: {type: object}
        "400": *bad-request

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: The service's `--token`. Writes need it only if the service has one, and reads never do.

  parameters:
    Symbol:
      name: symbol
      in: path
      required: true
      description: The currency symbol, in any letter case. For a write it must be 2 to 12 letters or digits.
      schema: {type: string}
      example: EUR
    After:
      name: after
      in: query
      description: The `token` from a write's response. The read waits until it can see that write.
      schema: {type: string}
    IfNoneMatch:
      name: If-None-Match
      in: header
      description: The ETag of an earlier response.
      schema: {type: string}
    Reason: {name: reason, in: query, description: One line for the history to record., schema: {type: string, maxLength: 200}}
    Force: {name: force, in: query, description: "Pass `--max-change`, or the checks of an import or undo.", schema: {type: boolean}}
    IfMatch: {name: If-Match, in: header, description: "The reader's ETag of the rate, or of all rates for a write of many. `*` needs the rate to exist.", schema: {type: string}}
    IfAbsent: {name: If-None-Match, in: header, description: "`*` writes only if the currency has no rate.", schema: {type: string}}

  headers:
    Age:
      description: How stale the response may be, in seconds, or `unknown`.
      required: true
      schema: {type: string, pattern: '^(\d+(\.\d+)?|unknown)$'}
    Incomplete:
      description: If present, why rows may be missing.
      schema: {type: string}
    ETag:
      description: A hash of the body. Every reader gives the same ETag for the same body.
      required: true
      schema: {type: string}

  requestBodies:
    Text:
      required: true
      description: Up to 256 KiB of UTF-8, used verbatim whatever the content type.
      content:
        text/plain:
          schema: {type: string, minLength: 1}

  responses:
    Written:
      description: MySQL has committed the change.
      headers:
        ETag: {description: "After a write of one rate, its new ETag.", schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Written"}
    Sent:
      description: Kafka has acknowledged the message.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Sent"}
    NotModified: {description: The body still has the ETag in If-None-Match.}
    BadRequest: {description: "The request is malformed, a parameter is unknown, empty or repeated, or the table cannot store the value exactly.", content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    Unauthorized: {description: The token is missing or wrong., content: *error}
    Forbidden: {description: The write may have come from another site's page., content: *error}
    NotFound: {description: "The currency, date or file was not found.", content: *error}
    TooLarge: {description: "The body is over 1 MiB, or a text message over 256 KiB.", content: *error}
    Unavailable: {description: "MySQL or Kafka is unreachable, or the service has not caught up.", content: *error}
    NotFresh: {description: "The write that `after` names did not arrive within `--fresh-timeout`, 5 seconds by default.", content: *error}
    Conflict: {description: "Rates have changed since the import, its id is taken, or the updater cannot use its own tables.", content: *error}
    PreconditionFailed: {description: "If-Match or If-None-Match does not hold, so nothing was changed.", content: *error}
    TooLargeAChange: {description: "A rate would change by more than `--max-change`.", content: *error}

  schemas:
    Error:
      type: object
      additionalProperties: false
      required: [message]
      properties:
        message: {type: string, description: The cause.}

    Decimal: {type: number, format: decimal, description: An exact decimal with no exponent.}
    DecimalText: {type: string, pattern: '^\d+(\.\d+)?$'}
    GivenRate:
      description: A positive decimal in plain units. A rate that the table would have to round is rejected.
      oneOf: [{$ref: "#/components/schemas/DecimalText"}, {type: number}]

    Rates:
      type: object
      description: The units of each currency that one unit of the base buys.
      additionalProperties: &decimal {$ref: "#/components/schemas/Decimal"}
      example: {EUR: 0.803, GBP: 0.782}

    Currency:
      type: object
      additionalProperties: false
      required: [symbol, rate]
      properties:
        symbol: {type: string}
        rate: *decimal

    Conversion:
      type: object
      additionalProperties: false
      required: [from, to, amount, rate, result, date]
      properties:
        from: {type: string}
        to: {type: string}
        amount: *decimal
        rate: *decimal
        result: *decimal
        date: {type: string, format: date, nullable: true, description: The older of the two rates' days. It is null if one is unknown.}
        minor_units: {type: integer, description: "With round=minor, the decimal places of the result."}
        rounding: {type: string, description: "With round=minor, the rounding mode."}
        retired: {type: array, items: {type: string}, description: Those of the two currencies that their source no longer publishes.}

    Quote:
      type: object
      description: "A published figure: `per` units of the source's base buy `units` of the currency."
      additionalProperties: false
      required: [units, per]
      properties: {units: *decimal, per: *decimal}

    GivenQuote:
      type: object
      description: "`per` units of the base buy `units` of the currency."
      required: [units, per]
      properties:
        units: {$ref: "#/components/schemas/GivenRate"}
        per: {$ref: "#/components/schemas/GivenRate"}

    Origin:
      type: object
      description: Where a data point came from.
      additionalProperties: false
      properties:
        via: {type: string, enum: [api, import, undo, sql]}
        import: {type: string, description: "The id of the import that made the change, or that was undone."}
        file: {type: string}
        reason: {type: string}

    Difference:
      type: object
      additionalProperties: false
      required: [symbol]
      properties:
        symbol: {type: string}
        old: *decimal
        new: *decimal
        date: {type: string, format: date, description: The day that the old rate was of.}
        implausible: {type: boolean}

    ImportResult:
      type: object
      additionalProperties: false
      required: [verdict, table, differences]
      properties:
        verdict: {type: string, enum: [applied, unchanged, older, implausible], description: Only `applied` changes the table.}
        table: {$ref: "#/components/schemas/Table"}
        table_date: {type: string, format: date, description: The latest day that the table's rates were of beforehand.}
        differences: {type: array, items: {$ref: "#/components/schemas/Difference"}}
        retired: {type: array, items: {type: string}, description: "The currencies that stay, marked as retired."}
        kept: {type: array, items: {type: string}, description: The other currencies that the import lacks and leaves as they are.}
        notes: {type: array, items: {type: string}, description: Sentences for the user.}
        token: {type: string}

    ImportRecord:
      type: object
      additionalProperties: false
      required: [id, time, changed]
      properties:
        id: {type: string}
        file: {type: string}
        reason: {type: string}
        date: {type: string, format: date}
        time: {type: string, format: date-time}
        changed: {type: integer, description: How many live rates it changed.}
        undone: {type: boolean}

    Written:
      type: object
      additionalProperties: false
      properties:
        symbol: {type: string}
        rate: *decimal
        thousandths: *decimal
        deleted: {type: boolean}
        count: {type: integer, description: How many rates were set.}
        token: {type: string, description: Pass it as `after` to read this write on any reader.}
        no_token: {type: string, description: Why there is no token. The write has committed even so.}

    Table:
      type: object
      additionalProperties: false
      required: [base, places]
      properties:
        base: {type: string}
        places: {type: integer, description: The decimal places that a rate in plain units keeps.}
        digits: {type: integer, description: The significant digits that a floating-point column keeps.}

    Status:
      type: object
      additionalProperties: false
      required: [currencies, age_seconds, complete, rates_date, oldest_rates_date, rates_age_seconds, retired]
      properties:
        currencies: {type: integer}
        age_seconds: {type: number, nullable: true, description: How stale the cache may be. It is null when the changes come from Maxwell.}
        complete: {type: boolean}
        incomplete: {type: string, description: Why rows may be missing.}
        rates_date: {type: string, format: date, nullable: true, description: The newest known day among the rates that are not retired.}
        oldest_rates_date: {type: string, format: date, nullable: true, description: The oldest such day.}
        rates_age_seconds: {type: integer, format: int64, nullable: true, description: The time since rates_date began in UTC.}
        retired: {type: array, items: {type: string}, description: The currencies that their source no longer publishes.}
        client_id: {type: string, description: The tailer's client id.}
        position:
          type: object
          description: The point in the binlog up to which the cache holds every change.
          additionalProperties: false
          required: [server]
          properties:
            server: {type: string}
            file: {type: string}
            offset: {type: integer, format: int64}
            file_time: {type: integer, format: int64}
            by_gtid: {type: boolean}
            gtids: {type: string}

    Series:
      type: object
      additionalProperties: false
      required: [symbol, base, points]
      properties:
        symbol: {type: string}
        base: {type: string}
        points: {type: array, items: {$ref: "#/components/schemas/Point"}}
        previous: {$ref: "#/components/schemas/Point"}
        next: {type: string, description: Pass it as `page` to get the next page.}
        thinned: {type: boolean}

    Point:
      type: object
      additionalProperties: false
      required: [time, rate, base, source]
      properties:
        time: {type: string, format: date-time}
        rate: {type: number, format: decimal, nullable: true, description: Null for a delete.}
        base: {type: string}
        source: {type: string, enum: [change, snapshot, published]}
        origin: {$ref: "#/components/schemas/Origin"}
        published:
          type: object
          description: The published rates from which this rate was calculated.
          additionalProperties: false
          required: [base, rates]
          properties:
            base: {type: string}
            rates: &rates {$ref: "#/components/schemas/Rates"}
            quotes: {type: object, additionalProperties: {$ref: "#/components/schemas/Quote"}}

    PublishedDay:
      type: object
      additionalProperties: false
      required: [amount, base, date, rates]
      properties:
        amount: *decimal
        base: {type: string}
        date: &date {type: string, format: date}
        rates: *rates

    PublishedRange:
      type: object
      additionalProperties: false
      required: [amount, base, start_date, end_date, rates]
      properties:
        amount: *decimal
        base: {type: string}
        start_date: *date
        end_date: *date
        rates: {type: object, description: The rates of each date., additionalProperties: *rates}

    Sent:
      type: object
      additionalProperties: false
      required: [status, topic]
      properties:
        status: {type: string, enum: [sent]}
        topic: {type: string}
        id: {type: string, description: "A review's own id, or else the UUID that it was given."}
        sentiment: {type: string, enum: [Positive, Negative, Neutral], description: A review's sentiment. A rejected review has none.}
        reason: {type: string, description: Why a review is rejected.}
        judged: {type: boolean, description: "False for a review that is Neutral only because it is not in English. Otherwise absent."}
        language: {type: string, description: The language of a review that was not judged.}

    Review:
      type: object
      description: >-
        A review needs a text or stars. Each field may also have another of its usual names, such as reviewText, summary, asin,
        user_id, rating or review_id. Other fields pass through.
      properties:
        text: {type: string}
        title: {type: string, description: It is judged together with the text.}
        productId: &identifier {oneOf: [{type: string}, {type: number}]}
        customerId: *identifier
        id: *identifier
        stars: {description: 'From 1 to 5, or with its scale, as in "8/10". Stars decide over the text.', oneOf: [{type: number}, {type: string}]}
      example: {productId: "123", text: Not good. It broke in a week.}

    ReviewStats:
      type: object
      additionalProperties: false
      required: [positive, negative, neutral, rejected]
      properties:
        positive: &count {type: integer, format: int64, minimum: 0}
        negative: *count
        neutral: *count
        rejected: *count

    WordCount:
      type: object
      additionalProperties: false
      required: [word, count]
      properties:
        word: {type: string}
        count: *count

    Pipeline:
      type: object
      additionalProperties: false
      required: [stages, changes, skipped]
      properties:
        stages:
          type: object
          description: Each stage, keyed by the name of its service.
          additionalProperties:
            type: object
            additionalProperties: false
            required: [lag_seconds, count]
            properties:
              lag_seconds: {type: number, nullable: true, description: How far the stage may be behind MySQL.}
              count: {type: integer, format: int64, description: "How many items the stage has handled since it started. For the reader, how many rates it holds."}
        changes:
          type: array
          description: The latest row changes, newest first.
          maxItems: 20
          items:
            type: object
            additionalProperties: false
            required: [type, time, symbol]
            properties:
              type: {type: string, enum: [insert, update, delete, bootstrap-insert]}
              time: {type: string, format: date-time}
              symbol: {type: string}
              rate: *decimal
              old_symbol: {type: string}
              old_rate: *decimal
        skipped: {type: boolean, description: "True if some changes may be missing, because the topic was too busy to read it all."}
        fault: {type: string, description: Why the topic cannot be read.}
