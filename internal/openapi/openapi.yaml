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

tags:
  - {name: reader, description: "Current rates, served from memory."}
  - {name: updater, description: Writes to MySQL. Each request returns after MySQL has committed.}
  - {name: history, description: Past rates.}
  - {name: text, description: The text pipelines. A send returns after Kafka has acknowledged the message.}
  - {name: page, description: The live page.}
  - {name: service, description: Routes that every service has.}

paths:
  /currencies:
    get:
      tags: [reader]
      operationId: getRates
      summary: All rates, from one consistent state of the table
      parameters:
        - &after {$ref: "#/components/parameters/After"}
        - &if-none-match {$ref: "#/components/parameters/IfNoneMatch"}
      responses:
        "200":
          description: Each symbol's rate, sorted by symbol.
          headers: &cached-headers
            Heaviside-Age: &age {$ref: "#/components/headers/Age"}
            Heaviside-Incomplete: &incomplete {$ref: "#/components/headers/Incomplete"}
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Rates"}
        "304": &not-modified {$ref: "#/components/responses/NotModified"}
        "400": &bad-request {$ref: "#/components/responses/BadRequest"}
        "503": &unavailable {$ref: "#/components/responses/Unavailable"}
        "504": &not-fresh {$ref: "#/components/responses/NotFresh"}
    put:
      tags: [updater]
      operationId: setRates
      summary: Set many rates in one transaction
      description: Symbols that the body does not name are left as they are.
      security: &write [{bearer: []}, {}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              maxProperties: 10000
              additionalProperties: {$ref: "#/components/schemas/GivenRate"}
              example: {EUR: "0.9", GBP: "0.78"}
      responses: &write-responses
        "200": {$ref: "#/components/responses/Written"}
        "400": *bad-request
        "401": &unauthorized {$ref: "#/components/responses/Unauthorized"}
        "403": &forbidden {$ref: "#/components/responses/Forbidden"}
        "413": &too-large {$ref: "#/components/responses/TooLarge"}
        "503": *unavailable

  /currencies/{symbol}:
    get:
      tags: [reader]
      operationId: getRate
      summary: One rate
      parameters:
        - &symbol {$ref: "#/components/parameters/Symbol"}
        - *after
        - *if-none-match
      responses:
        "200":
          description: The rate.
          headers: *cached-headers
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Currency"}
        "304": *not-modified
        "400": *bad-request
        "404": &not-found {$ref: "#/components/responses/NotFound"}
        "503": *unavailable
        "504": *not-fresh
    put:
      tags: [updater]
      operationId: setRate
      summary: Set one rate, in plain units
      security: *write
      parameters: [*symbol]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [rate]
              properties:
                rate: {$ref: "#/components/schemas/GivenRate"}
                symbol: {type: string, description: "If given, it must match the symbol in the path."}
              example: {rate: "0.87058"}
      responses: *write-responses
    delete:
      tags: [updater]
      operationId: deleteRate
      summary: Delete one rate
      security: *write
      parameters: [*symbol]
      responses: &delete-responses
        <<: *write-responses
        "404": *not-found

  /update/{symbol}/{thousandths}:
    x-routes: [/update, /update/*]
    post:
      tags: [updater]
      operationId: setRateInThousandths
      summary: Set one rate, in thousandths
      security: *write
      parameters:
        - *symbol
        - {name: thousandths, in: path, required: true, schema: {$ref: "#/components/schemas/DecimalText"}, example: "803"}
      responses: *write-responses

  /delete/{symbol}:
    x-routes: [/delete, /delete/*]
    post:
      tags: [updater]
      operationId: deleteRateByPost
      summary: Delete one rate
      security: *write
      parameters: [*symbol]
      responses: *delete-responses

  /table:
    get:
      tags: [updater]
      operationId: getTable
      summary: The base currency, and the precision of the currency table
      responses:
        "200":
          description: The base currency and the precision.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Table"}
        "503": *unavailable

  /convert:
    get:
      tags: [reader]
      operationId: convert
      summary: Convert an amount, from one consistent state of the table
      parameters:
        - {name: from, in: query, required: true, schema: {type: string}, example: EUR}
        - {name: to, in: query, required: true, schema: {type: string}, example: GBP}
        - {name: amount, in: query, schema: {type: string, pattern: '^-?(0|[1-9]\d*)(\.\d+)?$', default: "1"}, example: "100"}
        - *after
        - *if-none-match
      responses:
        "200":
          description: The rate and the result, each rounded once, half to even, to 12 decimal places.
          headers:
            <<: *cached-headers
            Heaviside-Rounding: {description: A description of the rounding., required: true, schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Conversion"}
        "304": *not-modified
        "400": *bad-request
        "404": *not-found
        "422":
          description: A stored rate is zero or negative.
          content: &error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "503": *unavailable
        "504": *not-fresh

  /events:
    get:
      tags: [reader]
      operationId: streamChanges
      summary: The rates and their changes, as server-sent events
      parameters:
        - {name: Last-Event-ID, in: header, description: The id of the last event seen. Any reader can resume from it., schema: {type: string}}
        - *after
      responses:
        "200":
          description: >-
            `snapshot` has all rates (schema Rates) and replaces what the client holds. `change` has the rates that
            changed, with null for a deleted one. `status` (schema Status) is sent every second.
          content:
            text/event-stream:
              schema: {type: string}
        "400": *bad-request
        "503": *unavailable
        "504": *not-fresh

  /status:
    get:
      tags: [reader]
      operationId: getStatus
      summary: How fresh and how complete the reader's cache is
      parameters: [*after]
      responses:
        "200":
          description: The cache's state.
          headers: {Heaviside-Age: *age, Heaviside-Incomplete: *incomplete}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        "400": *bad-request
        "503": *unavailable
        "504": *not-fresh

  /currencies/{symbol}/history:
    get:
      tags: [history]
      operationId: getHistory
      summary: A currency's changes and published days, oldest first
      parameters:
        - *symbol
        - {name: from, in: query, description: "The start of the range, as a date or an RFC 3339 time.", schema: {type: string}, example: "2024-01-01"}
        - {name: to, in: query, description: "The end of the range, inclusive, as a date or an RFC 3339 time.", schema: {type: string}, example: "2024-01-31"}
        - {name: limit, in: query, description: The maximum number of points on a page., schema: {type: integer, minimum: 1, maximum: 10000}}
        - {name: page, in: query, description: The `next` value from the previous response., schema: {type: string}}
        - name: points
          in: query
          description: Downsample the whole range to at most this many points. It cannot be combined with `limit` or `page`.
          schema: {type: integer, minimum: 1, maximum: 10000}
        - *after
      responses:
        "200":
          description: The points. A page has 1,000 unless `limit` is given.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Series"}
        "400": *bad-request
        "404": *not-found
        "503": *unavailable
        "504": *not-fresh

  /history:
    post:
      tags: [history]
      operationId: storePublished
      summary: Store published daily rates in one transaction
      description: A rate replaces any earlier one for the same day and symbol. `heaviside import` calls this route.
      security: *write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [base, days]
              properties:
                base: {type: string, enum: [EUR]}
                days:
                  type: object
                  description: "The rates, keyed by date and then by symbol."
                  additionalProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/GivenRate"}}
              example: {base: EUR, days: {"2024-01-31": {USD: "1.0837"}}}
      responses:
        <<: *write-responses
        "200":
          description: MySQL has committed the rates.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [count]
                properties:
                  count: {type: integer, description: How many rates the body had.}
                  newest: {type: string, format: date, description: The latest published day that the history has.}

  /v1/currencies:
    get:
      tags: [history]
      operationId: getCurrencyNames
      summary: The names of the published currencies, as in Frankfurter's v1 API
      responses:
        "200":
          description: Each symbol's name.
          content:
            application/json:
              schema: {type: object, additionalProperties: {type: string}}
        "503": *unavailable

  /v1/{date}:
    get:
      tags: [history]
      operationId: getPublished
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
        "404": *not-found
        "422": {description: "A date, the amount or the pair of currencies is malformed.", content: *error}
        "503": *unavailable

  /api/v1/kafka/publish:
    get:
      tags: [text]
      operationId: sendPlainByGet
      summary: Send a text to the log
      description: "This GET is a write, so the access rules for writes apply to it."
      security: *write
      parameters:
        - {name: message, in: query, required: true, schema: {type: string}}
      responses: &send-responses
        <<: *write-responses
        "200": {$ref: "#/components/responses/Sent"}
    post:
      tags: [text]
      operationId: sendPlain
      summary: Send a text to the log
      security: *write
      parameters:
        - {name: message, in: query, description: The text. Give it either here or in the form body., schema: {type: string}}
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {message: {type: string}}}
      responses: *send-responses

  /api/messages/send:
    post:
      tags: [text]
      operationId: sendMessage
      summary: Send a text to the word filter and upper-case pipelines
      security: *write
      requestBody: &text {$ref: "#/components/requestBodies/Text"}
      responses: *send-responses

  /api/json/send:
    post:
      tags: [text]
      operationId: sendJSON
      summary: Send an object to the JSON filter
      security: *write
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, example: {name: Ada, pinnumber: 150}}
      responses: *send-responses

  /api/words/send:
    post:
      tags: [text]
      operationId: sendWords
      summary: Send a text to the word count
      security: *write
      requestBody: *text
      responses: *send-responses

  /api/words:
    get:
      tags: [text]
      operationId: getTopWords
      summary: The most frequent words
      parameters:
        - {name: top, in: query, schema: {type: integer, minimum: 1, maximum: 100000, default: 10}}
      responses:
        "200":
          description: The highest count first, with ties in alphabetical order.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/WordCount"}}
        "400": *bad-request
        "503": *unavailable

  /api/words/{word}:
    get:
      tags: [text]
      operationId: getWord
      summary: One word's count
      parameters:
        - {name: word, in: path, required: true, description: "The word, in any letter case.", schema: {type: string}}
      responses:
        "200":
          description: The count, which is 0 for a word never seen.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/WordCount"}
        "400": *bad-request
        "503": *unavailable

  /api/reviews/send:
    post:
      tags: [text]
      operationId: sendReview
      summary: Send a review to be classified
      security: *write
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Review"}
      responses: *send-responses

  /api/reviews/stats:
    get:
      tags: [text]
      operationId: getReviewStats
      summary: How many reviews got each verdict
      parameters:
        - {name: productId, in: query, description: Count only this product's reviews., schema: {type: string}}
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ReviewStats"}
        "503": *unavailable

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
        "304": *not-modified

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
        "404": *not-found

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

  /readyz:
    get:
      tags: [service]
      operationId: getReadiness
      summary: Whether every service on this port can do its job
      responses:
        "200": {description: Every service is ready., content: *state}
        "503": *unavailable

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
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Written"}
    Sent:
      description: Kafka has acknowledged the message.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Sent"}
    NotModified: {description: The body still has the ETag in If-None-Match.}
    BadRequest: {description: "The request is malformed, or the table cannot store the value exactly.", content: *error}
    Unauthorized: {description: The token is missing or wrong., content: *error}
    Forbidden: {description: The write may have come from another site's page., content: *error}
    NotFound: {description: "The currency, date or file was not found.", content: *error}
    TooLarge: {description: "The body is over 1 MiB, or a text message over 256 KiB.", content: *error}
    Unavailable: {description: "MySQL or Kafka is unreachable, or the service has not caught up.", content: *error}
    NotFresh: {description: "The write that `after` names did not arrive within `--fresh-timeout`, 5 seconds by default.", content: *error}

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
      required: [from, to, amount, rate, result]
      properties:
        from: {type: string}
        to: {type: string}
        amount: *decimal
        rate: *decimal
        result: *decimal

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
      required: [currencies, age_seconds, complete]
      properties:
        currencies: {type: integer}
        age_seconds: {type: number, nullable: true, description: How stale the cache may be. It is null when the changes come from Maxwell.}
        complete: {type: boolean}
        incomplete: {type: string, description: Why rows may be missing.}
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
        published:
          type: object
          description: The published rates from which this rate was calculated.
          additionalProperties: false
          required: [base, rates]
          properties:
            base: {type: string}
            rates: &rates {$ref: "#/components/schemas/Rates"}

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
        id: {type: string, description: A review's new id.}

    Review:
      type: object
      description: Other fields pass through.
      required: [text]
      properties:
        text: {type: string, minLength: 1}
        productId: &identifier {oneOf: [{type: string}, {type: number}]}
        customerId: *identifier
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
