# The paths of the history service. They are added to openapi.yaml, and may refer to its components.
paths:
  /currencies/{symbol}/history:
    get:
      tags: [history]
      operationId: getHistory
      summary: A currency's changes and published days, oldest first
      parameters:
        - {$ref: "#/components/parameters/Symbol"}
        - {name: from, in: query, description: "The start of the range, as a date or an RFC 3339 time.", schema: {type: string}, example: "2024-01-01"}
        - {name: to, in: query, description: "The end of the range, inclusive, as a date or an RFC 3339 time.", schema: {type: string}, example: "2024-01-31"}
        - {name: limit, in: query, description: The maximum number of points on a page., schema: {type: integer, minimum: 1, maximum: 10000}}
        - {name: page, in: query, allowEmptyValue: true, description: The `next` value from the previous response. It is empty for the first page., schema: {type: string}}
        - name: points
          in: query
          description: Downsample the whole range to at most this many points. It cannot be combined with `limit` or `page`.
          schema: {type: integer, minimum: 1, maximum: 10000}
        - {$ref: "#/components/parameters/After"}
      responses:
        "200":
          description: The points. A page has 1,000 unless `limit` is given.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Series"}
        "400": &bad-request {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": &unavailable {$ref: "#/components/responses/Unavailable"}
        "504": {$ref: "#/components/responses/NotFresh"}

  /history:
    post:
      tags: [history]
      operationId: storePublished
      summary: Store published daily rates in one transaction
      description: A rate replaces any earlier one for the same day and symbol. `heaviside import` calls this route.
      security: &write [{bearer: []}, {}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [base]
              properties:
                base: {type: string, description: The currency in which the source publishes.}
                days:
                  type: object
                  description: "The rates, keyed by date and then by symbol."
                  additionalProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/GivenRate"}}
                quotes:
                  type: object
                  description: Figures that need not be for one unit of the base, keyed by date and then by symbol.
                  additionalProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/GivenQuote"}}
                import: {type: string, pattern: "^[A-Za-z0-9-]{1,40}$"}
                file: {type: string, maxLength: 2000}
                reason: {type: string, maxLength: 200}
                dry_run: {type: boolean}
                force: {type: boolean}
              example: {base: EUR, days: {"2024-01-31": {USD: "1.0837"}}}
      responses:
        <<: &refusals
          "400": *bad-request
          "401": {$ref: "#/components/responses/Unauthorized"}
          "403": {$ref: "#/components/responses/Forbidden"}
          "413": {$ref: "#/components/responses/TooLarge"}
          "503": *unavailable
        "422": {description: A figure is implausibly far from the stored one., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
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
                  newest: {type: string, format: date, description: The latest day that the history has from this source.}
                  added: {type: integer}
                  replaced: {type: integer}
                  implausible: {type: integer}
                  examples: {type: array, maxItems: 20, items: {$ref: "#/components/schemas/Difference"}}
                  notes: {type: array, items: {type: string}}

  /history/imports/{id}/undo:
    post:
      tags: [history]
      operationId: undoPublished
      summary: Remove the figures that an import added, and restore those that it replaced
      security: *write
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: {dry_run: {type: boolean}, force: {type: boolean}, reason: {type: string}}
      responses:
        <<: *refusals
        "200":
          description: The counts of figures, which are zero for an unknown id.
          content:
            application/json:
              schema: {type: object, required: [removed, restored], properties: {removed: {type: integer}, restored: {type: integer}}}

  /history/currencies:
    get:
      tags: [history]
      operationId: getHistorySymbols
      summary: The symbols that have a history, deleted ones included
      responses:
        "200":
          description: The symbols, in alphabetical order.
          content:
            application/json:
              schema: {type: object, required: [symbols], properties: {symbols: {type: array, items: {type: string}}}}
        "400": *bad-request
        "503": *unavailable

  /days/{date}:
    get:
      tags: [history]
      operationId: getDay
      summary: The prices in force at the end of a day
      parameters:
        - {name: date, in: path, required: true, schema: {type: string, format: date}}
        - {name: symbols, in: query, description: Symbols separated by commas., schema: {type: string}}
      responses:
        "200":
          description: Each symbol's price. A symbol that had none is left out.
          content:
            application/json:
              schema:
                type: object
                required: [prices]
                properties:
                  prices:
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        rate: {type: number}
                        date: {type: string, format: date}
                        base: {type: string}
                        quote: {$ref: "#/components/schemas/Quote"}
                        anchor: {$ref: "#/components/schemas/Quote"}
                        retired: {type: boolean}
        "400": *bad-request
        "503": *unavailable
