# The paths of the reader and the updater. They are added to openapi.yaml, and may refer to its components.
paths:
  /currencies:
    get:
      tags: [reader]
      operationId: getRates
      summary: All rates, from one consistent state of the table
      parameters:
        - &after {$ref: "#/components/parameters/After"}
        - {name: base, in: query, description: Gives the rates as units for one of this currency., schema: {type: string}, example: EUR}
        - &if-none-match {$ref: "#/components/parameters/IfNoneMatch"}
      responses:
        "200":
          description: Each symbol's rate, sorted by symbol.
          headers: &rate-headers
            Heaviside-Age: &age {$ref: "#/components/headers/Age"}
            Heaviside-Incomplete: &incomplete {$ref: "#/components/headers/Incomplete"}
            ETag: &etag {$ref: "#/components/headers/ETag"}
            Heaviside-Rates-Date: {description: "The day that the rate is of. For a list, the oldest known day among the rates that are not retired.", schema: {type: string, format: date}}
            Heaviside-Retired: {description: "The currencies that their source no longer publishes, separated by commas. At most 200 are listed.", schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Rates"}
        "304": &not-modified {$ref: "#/components/responses/NotModified"}
        "400": &bad-request {$ref: "#/components/responses/BadRequest"}
        "404": &not-found {$ref: "#/components/responses/NotFound"}
        "422": &not-positive {description: A stored rate is zero or negative., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        "503": &unavailable {$ref: "#/components/responses/Unavailable"}
        "504": &not-fresh {$ref: "#/components/responses/NotFresh"}
    put:
      tags: [updater]
      operationId: setRates
      summary: Set many rates in one transaction
      description: Symbols that the body does not name are left as they are.
      security: &write [{bearer: []}, {}]
      parameters:
        - &reason {$ref: "#/components/parameters/Reason"}
        - &force {$ref: "#/components/parameters/Force"}
        - &if-match {$ref: "#/components/parameters/IfMatch"}
        - &if-absent {$ref: "#/components/parameters/IfAbsent"}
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
        "412": &precondition-failed {$ref: "#/components/responses/PreconditionFailed"}
        "413": &too-large {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/TooLargeAChange"}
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
          headers: *rate-headers
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Currency"}
        "304": *not-modified
        "400": *bad-request
        "404": *not-found
        "503": *unavailable
        "504": *not-fresh
    put:
      tags: [updater]
      operationId: setRate
      summary: Set one rate, in plain units
      security: *write
      parameters: [*symbol, *reason, *force, *if-match, *if-absent]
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
                reason: {type: string, maxLength: 200}
              example: {rate: "0.87058"}
      responses: *write-responses
    delete:
      tags: [updater]
      operationId: deleteRate
      summary: Delete one rate
      security: *write
      parameters: [*symbol, *reason, *force, *if-match, *if-absent]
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
        - *reason
        - *force
        - *if-match
        - *if-absent
      responses: *write-responses

  /delete/{symbol}:
    x-routes: [/delete, /delete/*]
    post:
      tags: [updater]
      operationId: deleteRateByPost
      summary: Delete one rate
      security: *write
      parameters: [*symbol, *reason, *force, *if-match, *if-absent]
      responses: *delete-responses

  /imports:
    get:
      tags: [updater]
      operationId: listImports
      summary: The last 100 imports, newest first
      responses:
        "200":
          description: The imports.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [imports]
                properties:
                  imports: {type: array, items: {$ref: "#/components/schemas/ImportRecord"}}
        "400": *bad-request
        "409": &conflict {$ref: "#/components/responses/Conflict"}
        "503": *unavailable
    post:
      tags: [updater]
      operationId: importRates
      summary: Rebase a day of published rates, and apply it in one transaction
      security: *write
      parameters: [*reason, *force, *if-match, *if-absent]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [id, quotes]
              properties:
                id: {type: string, pattern: '^[A-Za-z0-9-]{1,40}$', description: A request that is sent again with this id gets its first response.}
                file: {type: string}
                reason: {type: string, maxLength: 200}
                base: {type: string, description: The currency in which the source publishes. The default is the table's base.}
                date: {type: string, format: date, description: The default is today.}
                quotes:
                  type: object
                  minProperties: 1
                  maxProperties: 10000
                  additionalProperties: {$ref: "#/components/schemas/GivenQuote"}
                dates:
                  type: object
                  description: The day of each quote that is of an earlier day than `date`.
                  additionalProperties: {type: string, format: date}
                presumed_date: {type: string, format: date, description: The day that a table with no published dates is taken to be of.}
                dry_run: {type: boolean}
                force: {type: boolean, description: Apply rates that are older than the table's or implausible.}
              example: {id: a1, base: EUR, date: "2024-01-31", quotes: {USD: {units: "1.0837", per: 1}}}
      responses: &import-responses
        "200":
          description: The verdict and the differences.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ImportResult"}
        "400": *bad-request
        "401": *unauthorized
        "403": *forbidden
        "409": *conflict
        "412": *precondition-failed
        "413": *too-large
        "503": *unavailable

  /imports/{id}/undo:
    post:
      tags: [updater]
      operationId: undoImport
      summary: Put back the rates from before an import
      security: *write
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: a1}
        - *reason
        - *force
        - *if-match
        - *if-absent
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                reason: {type: string, maxLength: 200}
                dry_run: {type: boolean}
                force: {type: boolean, description: Also restore rates that have changed since the import.}
      responses:
        <<: *import-responses
        "404": *not-found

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
        "400": *bad-request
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
        - {name: date, in: query, description: Converts at the rates in force at the end of this day., schema: {type: string, format: date}}
        - {name: round, in: query, description: Rounds the result to the minor unit in ISO 4217., schema: {type: string, enum: [minor]}}
        - name: rounding
          in: query
          description: How the result is rounded. Up is away from zero.
          schema: {type: string, enum: [half-even, half-up, half-down, up, down, ceiling, floor], default: half-even}
        - *after
        - *if-none-match
      responses:
        "200":
          description: The rate and the result, each exact or rounded once.
          headers:
            Heaviside-Age: *age
            Heaviside-Incomplete: *incomplete
            ETag: *etag
            Heaviside-Rounding: {description: A description of the rounding., required: true, schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Conversion"}
        "304": *not-modified
        "400": *bad-request
        "404": *not-found
        "422": *not-positive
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
